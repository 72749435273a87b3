"""Metropolis corrections that turn the fast engine's Gibbs sampler into the selection model's.

Each Gibbs update is reversible under the ordinary posterior, so accepting it with the ratio of the
selection factors leaves the selection model's posterior invariant.
"""

from collections.abc import Sequence

import numpy as np

from mmtc_widgets.array_types import Booleans, Floats
from mmtc_widgets.model.selection.factor import (
    PRIOR_SD,
    EffectParameters,
    SelectionData,
    compute_log_selection_factor,
    compute_reporting_log_odds,
)
from mmtc_widgets.model.selection.padding import stack_selection_data

# The effects' proposals are tilted by the log factor's gradient, so that they follow the shift that
# selection causes. Warm-up takes finite differences at intervals, and keeps their moving average.
_GRADIENT_INTERVAL, _GRADIENT_RATE, _DIFFERENCE_STEP = 5, 0.2, 1e-3
# A reported result's information on its log odds of being reported. It shapes the random walk of
# the reporting parameters, whose size adapts during warm-up towards the target acceptance rate.
_INFORMATION_PER_RESULT, _TARGET_ACCEPTANCE, _ADAPTATION_RATE = 0.15, 0.3, 0.1
_DECISIONS_PER_STEP = 4  # effects, reporting parameters, within-study correlation, covariance


class SelectionUpdates:
    """The selection factor at each chain's state. Arrays have the network as their first axis.

    Parameters
    ----------
    data_sets : sequence of SelectionData
        One per network.
    generators : sequence of numpy.random.Generator
        One per network.
    between, within : ndarray
        The initial covariance of the basic contrasts, and the within-study correlations.
    warmup_steps, step_count : int
        The number of steps that adapt, and of all steps.

    Attributes
    ----------
    effects : EffectParameters
        The current state.
    """

    def __init__(
        self,
        data_sets: Sequence[SelectionData],
        generators: Sequence[np.random.Generator],
        between: Floats,
        within: Floats,
        warmup_steps: int,
        step_count: int,
    ) -> None:
        self._data, self._warmup_steps = stack_selection_data(data_sets), warmup_steps
        reporting, outcome_count = self._data.reporting, within.shape[-1]
        shape = len(data_sets), between.shape[-1] // outcome_count, outcome_count
        self.effects = EffectParameters(np.zeros(shape), between, within)
        self._parameters = np.zeros(reporting.is_free.shape)
        self._log_factor = np.full(len(data_sets), -np.inf)
        self._gradient = np.zeros((len(data_sets), between.shape[-1], 1))
        self._log_step_size = np.zeros(len(data_sets))
        size = self._parameters.shape[1]
        self._thresholds = iter(
            np.stack(
                [-rng.exponential(size=step_count * _DECISIONS_PER_STEP) for rng in generators], 1
            )
        )
        origin = compute_reporting_log_odds(reporting, self._parameters)
        design = np.stack(
            [compute_reporting_log_odds(reporting, unit) - origin for unit in np.eye(size)], 1
        ).reshape(len(data_sets), size, -1)
        counts = reporting.reported_counts.reshape(len(data_sets), 1, -1)
        precision = (
            _INFORMATION_PER_RESULT * counts * design @ design.mT + np.eye(size) / PRIOR_SD**2
        )
        noise = np.stack([rng.standard_normal((step_count, size)) for rng in generators])
        self._steps = noise @ np.linalg.cholesky(np.linalg.inv(precision)).mT

    def update_effects(self, draw: Floats, covariance: Floats, step: int) -> Floats:
        """Update the effects and then the reporting parameters. Return the effects.

        Parameters
        ----------
        draw : ndarray of shape (network, effect, 1)
            A draw from the effects' ordinary conditional distribution.
        covariance : ndarray of shape (network, effect, effect)
            The covariance of that distribution.
        step : int
            The index of the Gibbs step.
        """
        shape = self.effects.coefficients.shape
        proposal = draw + covariance @ self._gradient
        change = proposal - self.effects.coefficients.reshape(draw.shape)
        log_tilt = (self._gradient * change).sum((1, 2))
        self.accept_proposal("coefficients", proposal.reshape(shape), -log_tilt)
        if step < self._warmup_steps and step % _GRADIENT_INTERVAL == 0:
            self._gradient += _GRADIENT_RATE * (self._estimate_gradient() - self._gradient)
        self._update_reporting(step)
        return np.asarray(self.effects.coefficients.reshape(draw.shape))

    def accept_proposal(
        self, name: str, proposal: Floats, log_correction: Floats | float = 0.0
    ) -> Booleans:
        """Accept or reject each network's proposal, and return which were accepted.

        Parameters
        ----------
        name : str
            A field of `effects`.
        proposal : ndarray
            Its new value, from an update that is reversible under the ordinary posterior.
        log_correction : ndarray or float
            Added to the log acceptance ratio. Minus infinity rejects a proposal.
        """
        proposed = self.effects._replace(**{name: proposal})
        log_factor = compute_log_selection_factor(self._data, proposed, self._parameters)
        is_accepted = log_factor - self._log_factor + log_correction > next(self._thresholds)
        value = np.where(is_accepted[:, None, None], proposal, getattr(self.effects, name))
        self.effects = self.effects._replace(**{name: value})
        self._log_factor = np.where(is_accepted, log_factor, self._log_factor)
        return np.asarray(is_accepted)

    def _estimate_gradient(self) -> Floats:
        coefficients = self.effects.coefficients
        steps = _DIFFERENCE_STEP * np.eye(coefficients[0].size).reshape(-1, *coefficients.shape[1:])
        values = [
            compute_log_selection_factor(
                self._data,
                self.effects._replace(coefficients=coefficients + each),
                self._parameters,
            )
            for each in steps
        ]
        return np.asarray((np.array(values) - self._log_factor).T[..., None] / _DIFFERENCE_STEP)

    def _update_reporting(self, step: int) -> None:
        change = np.exp(self._log_step_size)[:, None] * self._steps[:, step]
        proposal = self._parameters + change * self._data.reporting.is_free
        log_factor = compute_log_selection_factor(self._data, self.effects, proposal)
        log_prior_ratio = (self._parameters**2 - proposal**2).sum(1) / (2 * PRIOR_SD**2)
        is_accepted = log_factor - self._log_factor + log_prior_ratio > next(self._thresholds)
        self._parameters[is_accepted] = proposal[is_accepted]
        self._log_factor[is_accepted] = log_factor[is_accepted]
        if step < self._warmup_steps:
            self._log_step_size += _ADAPTATION_RATE * (is_accepted - _TARGET_ACCEPTANCE)
