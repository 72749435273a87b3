"""Bayesian meta-analysis of one comparison, by quadrature: it needs no sampler and no seed."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
lazy from scipy import interpolate, special

from mmtc_widgets.analysis.effects.basis import IMAGINED_SUFFIX
from mmtc_widgets.analysis.pairwise.comparisons import Comparison, iterate_comparisons
from mmtc_widgets.analysis.pairwise.likelihood import ComparisonLikelihood
from mmtc_widgets.analysis.pairwise.quadrature import DensityTable, tabulate_densities
from mmtc_widgets.analysis.summary import compute_probabilities
from mmtc_widgets.array_types import Floats, Indices
from mmtc_widgets.model import Model
from mmtc_widgets.model.hyperparameters import SCORES
from mmtc_widgets.model.priors import Fixed, Scalar
from mmtc_widgets.network import Network

EFFECT_COLUMNS = ("mean", "sd", "lower", "median", "upper")
TAU_COLUMNS = ("tau_lower", "tau", "tau_upper")
COLUMNS = (
    *("outcome", "treatment", "comparator", "basis", *EFFECT_COLUMNS, "unbounded"),
    *("studies", "tau", "tau_lower", "tau_upper", "i_squared"),
)

# The effect's first grid spans this many SDs of its normal approximation on each side.
_EFFECT_HALF_WIDTH, _EFFECT_NODE_COUNT = 7.0, 17
# The SD is integrated over its prior's normal score. The first grid holds the scores whose log
# density under the normal approximation is within the drop of its peak.
_SCORE_DROP, _SCORE_NODE_COUNT = 16.0, 29
_SEARCH_SCORES = SCORES[::8]
_SUBDIVISION = 16  # of a grid's steps, for quantiles within 0.001 SD


class _Conditionals(NamedTuple):
    """The effect's unnormalised density given each of several between-study SDs."""

    tables: list[DensityTable]
    log_evidence: Floats


def compute_pairwise(
    network: Network, model: Model, outcomes: Sequence[str], level: float
) -> pd.DataFrame:
    """Pool every direct comparison.

    Parameters
    ----------
    network : Network
        The data.
    model : Model
        The resolved model.
    outcomes : sequence of str
        The outcomes, in the order of the rows.
    level : float
        The intervals' probability.

    Returns
    -------
    DataFrame
        A row of `pool_comparison` for each outcome and pair of treatments.
    """
    comparisons = iterate_comparisons(network, model, outcomes)
    rows = [pool_comparison(each, network, model, level) for each in comparisons]
    rows.sort(key=lambda row: outcomes.index(row["outcome"]))
    return pd.DataFrame(rows, columns=list(COLUMNS))


def pool_comparison(
    comparison: Comparison, network: Network, model: Model, level: float
) -> dict[str, Any]:
    """Summarise the posterior of one comparison's mean effect and between-study SD.

    Parameters
    ----------
    comparison : Comparison
        The studies, of which there may be none.
    network : Network
        The data that they come from.
    model : Model
        The resolved model. The comparison has the margins and priors of `model.univariate()`.
    level : float
        The intervals' probability.

    Returns
    -------
    dict
        A value for each of `COLUMNS`.
    """
    probabilities = compute_probabilities(level)
    row: dict[str, Any] = dict.fromkeys(COLUMNS, np.nan) | {
        "outcome": comparison.outcome,
        "treatment": comparison.treatment,
        "comparator": comparison.comparator,
        "basis": "none",
        "unbounded": False,
        "studies": len(comparison.studies),
        "i_squared": comparison.compute_i_squared(),
    }
    if not comparison.studies or (likelihood := ComparisonLikelihood(comparison, model)).is_flat:
        return row
    is_imagined = not set(network.imagined).isdisjoint(comparison.studies)
    row.update(basis="direct" + IMAGINED_SUFFIX * is_imagined, unbounded=likelihood.is_unbounded)

    univariate = model.univariate()
    sd_prior, scale = univariate.get_sd_prior(comparison.outcome), comparison.scale
    # A symmetric effect is the difference of two treatments' terms.
    effect_variance = (model.effect_sd * scale) ** 2 * (2 if model.effects == "symmetric" else 1)
    if isinstance(sd_prior, Fixed):
        conditionals = _tabulate_effect(
            likelihood, effect_variance, np.array([sd_prior.value]) * scale
        )
        weights, taus = np.ones(1), np.full(len(probabilities), sd_prior.value)
    else:
        scores, conditionals = _tabulate_scores(likelihood, effect_variance, sd_prior, scale)
        weights = special.softmax(scores.log_density[:, 0])
        taus = sd_prior.from_normal(_compute_quantiles([scores], np.ones(1), probabilities))
    effects = (
        *_compute_moments(conditionals.tables, weights),
        *_compute_quantiles(conditionals.tables, weights, probabilities),
    )
    values = map(float, (*effects, *(taus * scale)))
    return row | dict(zip((*EFFECT_COLUMNS, *TAU_COLUMNS), values, strict=True))


def _approximate_effect(
    likelihood: ComparisonLikelihood, effect_variance: float, sds: Floats
) -> tuple[Floats, Floats, Floats]:
    """Return the effect's mean and precision, and the log evidence, as if studies were normal."""
    weights = 1 / (likelihood.variances + sds[:, None] ** 2)
    precision = weights.sum(1) + 1 / effect_variance
    mean = weights @ likelihood.estimates / precision
    squares = (weights * (likelihood.estimates - mean[:, None]) ** 2).sum(1)
    squares += mean**2 / effect_variance
    return mean, precision, (np.log(weights).sum(1) - np.log(precision) - squares) / 2


def _tabulate_effect(
    likelihood: ComparisonLikelihood, effect_variance: float, sds: Floats
) -> _Conditionals:
    def compute_log_density(effect: Floats, items: Indices) -> Floats:
        log_prior = -(effect**2) / effect_variance / 2
        return log_prior + likelihood.compute_log_likelihood(effect, sds[items])

    mean, precision, _ = _approximate_effect(likelihood, effect_variance, sds)
    half_width = _EFFECT_HALF_WIDTH / np.sqrt(precision)
    low, high = mean - half_width, mean + half_width
    tables = list(tabulate_densities(compute_log_density, low, high, _EFFECT_NODE_COUNT))
    log_evidence = np.empty(len(sds))
    for table in tables:
        log_evidence[table.items] = table.log_integral
    return _Conditionals(tables, log_evidence)


def _tabulate_scores(
    likelihood: ComparisonLikelihood, effect_variance: float, sd_prior: Scalar, scale: float
) -> tuple[DensityTable, _Conditionals]:
    """Return the posterior of the SD's normal score, and the effect's at each of its nodes."""
    history: list[_Conditionals] = []

    def compute_sds(scores: Floats) -> Floats:
        return scale * sd_prior.from_normal(scores.clip(SCORES[0], SCORES[-1]))

    def compute_log_density(scores: Floats, _: Indices) -> Floats:
        history.append(_tabulate_effect(likelihood, effect_variance, compute_sds(scores[:, 0])))
        return history[-1].log_evidence[:, None] - scores**2 / 2

    *_, log_evidence = _approximate_effect(likelihood, effect_variance, compute_sds(_SEARCH_SCORES))
    approximate = log_evidence - _SEARCH_SCORES**2 / 2
    likely = _SEARCH_SCORES[approximate > approximate.max() - _SCORE_DROP]
    step = _SEARCH_SCORES[1] - _SEARCH_SCORES[0]
    low, high = likely[:1] - step, likely[-1:] + step
    (table,) = tabulate_densities(compute_log_density, low, high, _SCORE_NODE_COUNT)
    return table, history[-1]


def _compute_moments(tables: Sequence[DensityTable], weights: Floats) -> tuple[float, float]:
    """Return the mean and SD of a mixture of tabulated densities, given each item's weight."""
    nodes = np.concatenate([table.nodes.ravel() for table in tables])
    masses = np.concatenate(
        [(special.softmax(each.log_density, 0) * weights[each.items]).ravel() for each in tables]
    )
    mean = masses @ nodes
    return mean, np.sqrt(masses @ (nodes - mean) ** 2)


def _compute_quantiles(
    tables: Sequence[DensityTable], weights: Floats, probabilities: Floats
) -> Floats:
    """Return the quantiles of a mixture of tabulated densities, given each item's weight."""
    grids, cumulative = [], []
    for table in tables:
        node_count = len(table.nodes)
        edges = np.linspace(0, node_count - 1, (node_count - 1) * _SUBDIVISION + 1)
        spline = interpolate.CubicSpline(np.arange(node_count), table.log_density)
        masses = special.softmax(spline((edges[1:] + edges[:-1]) / 2), 0) * weights[table.items]
        grids += list(np.linspace(table.nodes[0], table.nodes[-1], len(edges)).T)
        cumulative += list(np.pad(masses.cumsum(0), ((1, 0), (0, 0))).T)
    points = np.sort(np.concatenate(grids))
    total = sum(np.interp(points, *pair) for pair in zip(grids, cumulative, strict=True))
    return np.asarray(np.interp(probabilities, total, points))
