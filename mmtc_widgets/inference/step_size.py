"""Step size adaptation: stochastic approximation of the log step size to an acceptance rate.

After each warm-up transition, the log step size changes by that transition's adaptation rate times
(acceptance probability − target). Step sizes are in radians of the split integrator's rotation.
"""

import numpy as np

from mmtc_widgets.array_types import Floats

MAX_TREE_DEPTH = 10
MAX_STEP_SIZE = 1.1  # a longer step can rotate a trajectory back to its start undetected
INITIAL_STEP_SIZE = 0.3

# Adaptation rates, one per transition. Decaying rates search, and constant ones refine.
SEARCH_RATES = 2 / np.sqrt(1 + np.arange(15))
REFINEMENT_RATES = np.full(15, 0.2)
WARM_START_RATES = np.full(12, 0.25)

# The rates suit a target rejection rate of 0.2. A lower target gives smaller upward updates, so
# the rates are scaled up, by a bounded factor.
_NOMINAL_REJECTION_RATE, _MAX_RATE_FACTOR = 0.2, 4
# Trajectory lengths in which NUTS detects a U-turn: π to 2π, less a margin at each end.
_MIN_U_TURN_ANGLE, _MAX_U_TURN_ANGLE = 1.04 * np.pi, 0.97 * 2 * np.pi


def compute_window_rates(length: int) -> Floats:
    """Return decaying adaptation rates for one warm-up window.

    Parameters
    ----------
    length
        Number of transitions.
    """
    return 1.5 / np.sqrt(3 + np.arange(length))


def compute_retargeting_rates(target_acceptance: float) -> Floats:
    """Return the adaptation rates that move the step size to a new acceptance rate.

    Parameters
    ----------
    target_acceptance
        Mean acceptance probability, below 1.
    """
    factor = min(_NOMINAL_REJECTION_RATE / (1 - target_acceptance), _MAX_RATE_FACTOR)
    return compute_window_rates(len(REFINEMENT_RATES)) * factor


def avoid_resonance(log_step_size: float) -> float:
    """Shorten a step size with which NUTS would miss its U-turn on a normal posterior.

    NUTS tests for a U-turn after 1, 3, 7, 15, … steps, and detects one only in the second half of
    a rotation. In high dimensions, a doubling that skips that half costs up to 8 times the work.

    Parameters
    ----------
    log_step_size
        Log of the adapted step size.

    Returns
    -------
    float
        A log step size that is no larger.
    """
    step_count = 1
    while step_count * np.exp(log_step_size) < _MIN_U_TURN_ANGLE and step_count < 2**MAX_TREE_DEPTH:
        step_count = 2 * step_count + 1
    return min(log_step_size, float(np.log(_MAX_U_TURN_ANGLE / step_count)))
