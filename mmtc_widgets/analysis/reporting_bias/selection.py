"""The effects under a reporting odds ratio, and the ratio at which each conclusion changes.

The selection model's posterior is the ordinary one times the selection factor, so weighting an
ordinary fit's draws gives it without a sampler. Where too few draws carry the weight, the model is
fitted instead.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from mmtc_widgets.analysis.effects.relative import compute_effects, get_comparator_index
from mmtc_widgets.analysis.refits import NULL_MONITOR, ProgressMonitor
from mmtc_widgets.array_types import Floats, Indices
from mmtc_widgets.model import Model, ModelError
from mmtc_widgets.model.selection.factor import (
    PRIOR_SD,
    EffectParameters,
    SelectionData,
    compute_log_selection_factor,
)
from mmtc_widgets.model.selection.setting import ESTIMATED, ReportingRatio
from mmtc_widgets.model.selection_data import resolve_selection
from mmtc_widgets.network.messages import Wording
lazy from mmtc_widgets.inference.posterior import Posterior

QUANTILE_COLUMNS = ["lower", "median", "upper"]
EFFECT_KEYS = ["outcome", "treatment", "comparator"]
# The effects level off as the ratio grows, since every significant result is then reported.
SEARCH_RATIOS = (1.0, 1.5, 2.0, 3.0, 5.0, 10.0, 20.0, 100.0)
_QUANTILE_LEVELS = (0.025, 0.5, 0.975)
_MAX_DRAW_COUNT, _MIN_DRAW_COUNT = 1000, 100
# Weights with a smaller effective sample size (Kish's) give unreliable 95% limits.
_MIN_EFFECTIVE_DRAWS = 300
# In elements of the studies' covariance matrices: for one ratio, which bounds the time to a
# slider's first picture, and for one call, which keeps the arrays in the processor's cache.
_MAX_TOTAL_ELEMENTS, _MAX_CALL_ELEMENTS = 4_000_000, 100_000
# The intercepts are drawn from a normal approximation, which is found on a grid of this many
# values, within this many SDs, and is then widened so that the weights have a finite variance.
_GRID_SIZE, _GRID_SDS, _GRID_PASSES, _PROPOSAL_INFLATION = 25, 4.0, 2, 1.05


class SelectionEstimate(NamedTuple):
    """The effects at one ratio.

    Attributes
    ----------
    table : DataFrame
        `EFFECT_KEYS` and `QUANTILE_COLUMNS` for each estimable, bounded effect.
    is_reliable : bool
        False if the weights were too uneven, or if a refit has not converged.
    is_refit : bool
        Whether the selection model was sampled.
    """

    table: pd.DataFrame
    is_reliable: bool
    is_refit: bool = False


def build_selection_model(posterior: Posterior, ratio: float, by: str) -> Model:
    """Return the fit's model with a reporting odds ratio.

    Parameters
    ----------
    posterior : Posterior
        A fit without a selection model.
    ratio, by
        As for `ReportingRatio`, but the ratio must be a number.
    """
    if posterior.model.selection is not None:
        remedy = Wording("use model.replace(selection=None)", "remove it first")
        raise ModelError(
            t"This fit has a selection model already. The ratio is varied from a fit without one: "
            t"{remedy}."
        )
    if str(ratio) == ESTIMATED:
        raise ModelError(f"`ratio` must be a number. Fit Model(selection={ESTIMATED!r}) instead.")
    return posterior.model.replace(selection=ReportingRatio(ratio, by))


def summarize_effects(posterior: Posterior, comparator: str | None) -> pd.DataFrame:
    """Return the quantiles of a fit's estimable, bounded effects.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    comparator : str or None
        None stands for the reference.
    """
    table = compute_effects(posterior, comparator)
    is_usable = (table["basis"] != "none") & ~table["unbounded"]
    return table.loc[is_usable, [*EFFECT_KEYS, *QUANTILE_COLUMNS]].reset_index(drop=True)


def reweight_effects(
    posterior: Posterior, ratio: float, by: str, comparator: str | None
) -> SelectionEstimate:
    """Estimate the effects under a selection model by importance sampling from an ordinary fit.

    Parameters
    ----------
    posterior : Posterior
        A fit without a selection model.
    ratio, by
        As for `ReportingRatio`.
    comparator : str or None
        None stands for the reference.
    """
    selection = resolve_selection(posterior.network, build_selection_model(posterior, ratio, by))
    table = summarize_effects(posterior, comparator)
    if ratio == 1 or not selection.suspect_count or table.empty:
        return SelectionEstimate(table, True)
    draws, weights = _compute_weights(posterior, selection.data)
    evidence = posterior.evidence
    effects = posterior.compute_effect_draws(get_comparator_index(evidence, comparator))[draws]
    treatments = [evidence.treatments.index(name) for name in table["treatment"]]
    effects = effects[:, treatments, [evidence.outcomes.index(name) for name in table["outcome"]]]
    # Only the change comes from the weighted subset, so the effects start at the fit's own.
    change = _compute_quantiles(effects, weights) - _compute_quantiles(effects, np.ones(len(draws)))
    table[QUANTILE_COLUMNS] += change
    return SelectionEstimate(table, bool(1 / (weights**2).sum() >= _MIN_EFFECTIVE_DRAWS))


def summarize_refit(
    posterior: Posterior, refit: Posterior, comparator: str | None
) -> SelectionEstimate:
    """Return the effects of a sampled selection model.

    Parameters
    ----------
    posterior : Posterior
        The fit without a selection model, which gives the covariates' values.
    refit : Posterior
        The fit of `build_selection_model`.
    comparator : str or None
        None stands for the reference.
    """
    table = summarize_effects(refit.at_covariates(posterior.covariate_values), comparator)
    return SelectionEstimate(table, refit.diagnostics.converged, True)


def estimate_effects(
    posterior: Posterior,
    ratios: Sequence[float],
    by: str,
    comparator: str | None,
    monitor: ProgressMonitor = NULL_MONITOR,
) -> Iterator[SelectionEstimate]:
    """Yield the effects at each ratio, by weights where they suffice and else by a refit.

    Parameters
    ----------
    posterior : Posterior
        A fit without a selection model.
    ratios : sequence of float
        Reporting odds ratios.
    by : {"significance", "direction"}
        As for `ReportingRatio`.
    comparator : str or None
        None stands for the reference.
    monitor : ProgressMonitor
        Receives the progress. Cancelling ends the iteration.
    """
    refit = None
    for ratio in monitor.iterate(ratios):
        estimate = reweight_effects(posterior, ratio, by, comparator)
        if not estimate.is_reliable:
            model, ess = build_selection_model(posterior, ratio, by), round(posterior.target_ess)
            refit = monitor.refit(posterior.network, model, posterior.seed, ess, refit)
            if refit is None:
                return
            estimate = summarize_refit(posterior, refit, comparator)
        yield estimate


def find_tipping_ratios(
    estimates: Sequence[SelectionEstimate], directions: dict[str, str]
) -> pd.DataFrame:
    """Find the smallest ratio at which each 95% interval starts or ceases to exclude no effect.

    Parameters
    ----------
    estimates : sequence of SelectionEstimate
        One for each of `SEARCH_RATIOS`. Between them the limits are linear in the log ratio.
    directions : dict
        "higher" or "lower", for the outcomes that have a direction.

    Returns
    -------
    DataFrame
        Each effect's `conclusion` without selection, its `tipping_ratio`, which is infinite if the
        conclusion holds throughout, and its `new_conclusion`.
    """
    table = estimates[0].table[EFFECT_KEYS]
    lower, upper = (
        np.array([each.table[name] for each in estimates]) for name in ("lower", "upper")
    )
    sides = (lower > 0) * 1 - (upper < 0)
    log_ratios, rows = np.log(SEARCH_RATIOS), []
    for index, outcome in enumerate(table["outcome"]):
        labels = {"higher": ("better", "worse"), "lower": ("worse", "better")}.get(
            directions.get(outcome, ""), ("higher", "lower")
        )
        names, side = ("unclear", *labels), sides[:, index]
        ratio, new_side = np.inf, side[0]
        if step := int((side != side[0]).argmax()):
            limit = (lower if (side[0] or side[step]) > 0 else upper)[step - 1 : step + 1, index]
            fraction = limit[0] / (limit[0] - limit[1])
            ratio = np.exp(np.interp(step - 1 + fraction, range(len(log_ratios)), log_ratios))
            new_side = 0 if side[0] else side[step]
        rows.append((names[side[0]], ratio, names[new_side]))
    return table.join(pd.DataFrame(rows, columns=["conclusion", "tipping_ratio", "new_conclusion"]))


def _compute_weights(posterior: Posterior, data: SelectionData) -> tuple[Indices, Floats]:
    """Return evenly spaced draws' indices and their weights, which sum to 1."""
    data = data._replace(groups=tuple(group for group in data.groups if group.z.size))
    element_count = sum(group.within_overlap.size for group in data.groups)
    total_count = len(posterior.draws("d"))
    count = np.clip(_MAX_TOTAL_ELEMENTS // element_count, _MIN_DRAW_COUNT, _MAX_DRAW_COUNT)
    draws = np.linspace(0, total_count - 1, min(count, total_count)).astype(np.int64)
    effects = get_effect_parameters(posterior, draws)

    def compute_log_density(effects: EffectParameters, parameters: Floats) -> Floats:
        calls = np.array_split(
            np.arange(len(parameters)),
            min(1 + len(parameters) * element_count // _MAX_CALL_ELEMENTS, len(parameters)),
        )
        log_factors = [
            compute_log_selection_factor(
                data,
                EffectParameters(*(each[rows % len(each)] for each in effects)),
                parameters[rows],
            )
            for rows in calls
        ]
        return np.asarray(np.concatenate(log_factors) - (parameters**2).sum(1) / (2 * PRIOR_SD**2))

    center = EffectParameters(*(each.mean(0, keepdims=True) for each in effects))
    is_free = data.reporting.is_free[0]
    free, mean, sd = np.flatnonzero(is_free), np.zeros(len(is_free)), PRIOR_SD * is_free
    offsets = np.linspace(-_GRID_SDS, _GRID_SDS, _GRID_SIZE)
    for _ in range(_GRID_PASSES):
        grid = mean + np.eye(len(mean))[free, None] * sd * offsets[:, None]
        log_density = compute_log_density(center, grid.reshape(-1, len(mean))).reshape(
            len(free), -1
        )
        mass = np.exp(log_density - log_density.max(1, keepdims=True))
        mass /= mass.sum(1, keepdims=True)
        shift = mass @ offsets
        # A grid cannot resolve a spread below that of one of its cells.
        spread = np.sqrt(np.maximum(mass @ offsets**2 - shift**2, np.diff(offsets)[0] ** 2 / 12))
        mean[free] += sd[free] * shift
        sd[free] *= spread
    scores = (
        np.random.default_rng(posterior.seed).standard_normal((len(draws), len(mean))) * is_free
    )
    log_weights = compute_log_density(effects, mean + _PROPOSAL_INFLATION * sd * scores)
    log_weights += (scores**2).sum(1) / 2
    weights = np.exp(log_weights - log_weights.max())
    return draws, weights / weights.sum()


def get_effect_parameters(posterior: Posterior, draws: Indices) -> EffectParameters:
    """Return some draws in the form that the selection factor takes.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    draws : ndarray of int
        Indices into the concatenated chains.
    """
    scale = posterior.evidence.scale
    if "V" in posterior.chains:
        between = posterior.draws("V")[draws]
    else:
        between = posterior.compute_contrast_covariance([0, 1])[draws]
    between_scale = np.resize(scale, between.shape[-1])
    return EffectParameters(
        posterior.coefficients[draws] / scale,
        between / np.outer(between_scale, between_scale),
        posterior.compute_within_correlation()[draws],
    )


def _compute_quantiles(values: Floats, weights: Floats) -> Floats:
    """Return weighted quantiles [effect, level] of [draw, effect], continuous in the weights."""
    order = values.argsort(0)
    levels = (weights[order].cumsum(0) - weights[order] / 2) / weights.sum()
    ordered = np.take_along_axis(values, order, 0)
    return np.array(
        [np.interp(_QUANTILE_LEVELS, x, y) for x, y in zip(levels.T, ordered.T, strict=True)]
    )
