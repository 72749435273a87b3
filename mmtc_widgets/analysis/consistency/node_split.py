"""Node-splitting by refitting: a comparison's direct evidence against the rest of the network.

In each study that holds both treatments, one of them has a term of its own in the
design. A comparison is split on all outcomes at once, so that a conflict on one outcome cannot
bias another.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from mmtc_widgets.analysis.consistency.split_design import build_split_contrasts, build_split_model
from mmtc_widgets.analysis.consistency.split_rows import SplitEstimate
from mmtc_widgets.analysis.consistency.splits import (
    DEFAULT_MULTI_ARM_RULE,
    MultiArmRule,
    Split,
    validate_multi_arm_rule,
)
from mmtc_widgets.analysis.refits import NULL_MONITOR, ProgressMonitor
from mmtc_widgets.analysis.summary import summarize_draws
from mmtc_widgets.model import Model, resolve_model
from mmtc_widgets.model.design import build_design
from mmtc_widgets.model.evidence import get_model_evidence
from mmtc_widgets.network import Network

DEFAULT_SPLIT_ESS = 1000


def fit_splits(
    network: Network,
    model: Model,
    splits: Sequence[Split],
    *,
    multi_arm: MultiArmRule = DEFAULT_MULTI_ARM_RULE,
    seed: int = 0,
    ess: int = DEFAULT_SPLIT_ESS,
    monitor: ProgressMonitor = NULL_MONITOR,
) -> Iterator[SplitEstimate]:
    """Fit the model once per split, and yield each result as it finishes.

    Parameters
    ----------
    network : Network
        The data.
    model : Model
        The resolved model.
    splits : sequence of Split
        From `select_splits`.
    multi_arm : {"apart", "whole"}
        See `MultiArmRule`.
    seed : int
        The seed of every fit.
    ess : int
        The target effective sample size of every fit.
    monitor : ProgressMonitor
        Reports progress, and ends the iteration if cancelled.
    """
    validate_multi_arm_rule(multi_arm)
    for split in monitor.iterate(splits):
        # Some priors are not symmetric in the treatments, so both directions share one fit.
        is_negated = split.is_reversed and multi_arm == "apart"
        fitted = split.reverse() if is_negated else split
        split_model = build_split_model(model, network.treatments, fitted, multi_arm)
        split_model = resolve_model(split_model, network)
        design = build_design(get_model_evidence(network, split_model), split_model)
        contrasts, fitted = build_split_contrasts(design, fitted)
        if not fitted.outcomes:
            yield SplitEstimate.from_confounded_split(split)
            continue
        posterior = monitor.refit(network, split_model, seed, ess)
        if posterior is None:
            return
        draws, _, is_unbounded = posterior.estimate_contrasts(
            -contrasts if is_negated else contrasts
        )
        direct, indirect = draws[..., fitted.outcomes].swapaxes(0, 1)
        difference = direct - indirect
        minority_count = np.minimum((difference > 0).sum(axis=0), (difference < 0).sum(axis=0))
        yield SplitEstimate(
            fitted.reverse() if is_negated else fitted,
            summarize_draws(direct),
            summarize_draws(indirect),
            np.atleast_2d(np.cov(difference.T)),
            p=(2 * minority_count + 1) / (len(draws) + 1),
            is_unbounded=is_unbounded.any(axis=0)[fitted.outcomes],
            is_converged=posterior.diagnostics.converged,
            confounded_outcomes=tuple(m for m in split.outcomes if m not in fitted.outcomes),
        )
