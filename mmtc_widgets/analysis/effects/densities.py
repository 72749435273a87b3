"""Prior and posterior densities of the parameters that the data often say little about."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from mmtc_widgets.analysis.effects.traces import FIXED_RANGE
from mmtc_widgets.analysis.summary import DEFAULT_LEVEL, get_name_index, summarize_draws
from mmtc_widgets.array_types import Floats
from mmtc_widgets.model.implied import sample_prior
lazy from mmtc_widgets.inference.posterior import Posterior

PARAMETERS = ("sigma", "rho", "rho_within", "theta", "tau")
PAIR_SEPARATOR = " & "

_GRID_POINT_COUNT = 60
_UPPER_QUANTILE = 0.995
# The grid covers the prior only up to this multiple of the posterior's range, so that a long prior
# tail does not compress the posterior into a spike.
_MAX_PRIOR_RANGE = 3
# Silverman's rule in terms of the interquartile range, and its limits in grid steps.
_BANDWIDTH_FACTOR, _BANDWIDTH_LIMITS = 0.7, (0.5, 3)
_COLUMNS = ["parameter", "outcome", "treatment", "value", "prior", "posterior"]

_sample_prior_cached = lru_cache(maxsize=2)(sample_prior)  # the same for each batch of a live fit


class _Element(NamedTuple):
    """One scalar of an array-valued parameter."""

    outcome: str
    treatment: str
    position: tuple[int, ...]


def compute_densities(
    posterior: Posterior,
    parameter: str | Iterable[str] | None = None,
    *,
    treatment: str | None = None,
) -> pd.DataFrame:
    """Estimate the prior and posterior density of each parameter that the model does not fix.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    parameter, treatment
        As for `Fit.prior_posterior`.

    Returns
    -------
    DataFrame
        One row per parameter element and grid value.
    """
    names = [parameter] if isinstance(parameter, str) else list(parameter or PARAMETERS)
    for name in names:
        get_name_index(name, PARAMETERS, "parameter")
    if treatment is not None:
        get_name_index(treatment, posterior.evidence.treatments, "treatment")
    priors = _sample_prior_cached(posterior.model, posterior.network)
    labels, curves = [], []
    for name in names:
        if name not in priors or name not in posterior.chains:
            continue
        for element in _iterate_elements(posterior, name):
            if treatment is not None and element.treatment not in ("", treatment):
                continue
            prior_draws, posterior_draws = (
                np.moveaxis(draws, 0, -1)[element.position].ravel()
                for draws in (priors[name], posterior.draws(name))
            )
            if np.ptp(prior_draws) > FIXED_RANGE:
                labels += [(name, element.outcome, element.treatment)] * _GRID_POINT_COUNT
                curves.append(_compute_density_curves(name, prior_draws, posterior_draws))
    values = np.concatenate([np.empty((3, 0)), *curves], axis=1)
    label_columns = [[label[index] for label in labels] for index in range(3)]
    return pd.DataFrame(dict(zip(_COLUMNS, [*label_columns, *values], strict=True)))


def add_posterior_summaries(densities: pd.DataFrame, posterior: Posterior) -> pd.DataFrame:
    """Add each parameter's `median`, `lower` and `upper`, from the draws and not from the curve.

    Parameters
    ----------
    densities : DataFrame
        Rows of `compute_densities`.
    posterior : Posterior
        The fit that they describe.
    """
    keys = list(zip(*(densities[column].tolist() for column in _COLUMNS[:3]), strict=True))
    present, summaries = set(keys), {}
    for name in dict.fromkeys(densities["parameter"].tolist()):
        draws = np.moveaxis(posterior.draws(name), 0, -1)
        for element in _iterate_elements(posterior, name):
            if (key := (name, element.outcome, element.treatment)) in present:
                summaries[key] = summarize_draws(
                    draws[element.position].reshape(-1, 1), DEFAULT_LEVEL
                )
    return densities.assign(
        **{end: [summaries[key][end][0] for key in keys] for end in ("median", "lower", "upper")}
    )


def _iterate_elements(posterior: Posterior, name: str) -> Iterator[_Element]:
    outcomes, treatments = posterior.evidence.outcomes, posterior.evidence.treatments
    if name in ("theta", "tau"):
        yield _Element("", "", ())
    elif name != "sigma":
        for first, second in combinations(range(len(outcomes)), 2):
            yield _Element(outcomes[first] + PAIR_SEPARATOR + outcomes[second], "", (first, second))
    elif posterior.draws(name).ndim == 2:
        for outcome_index, outcome in enumerate(outcomes):
            yield _Element(outcome, "", (outcome_index,))
    else:
        for treatment_index, treatment in enumerate(treatments[1:]):
            for outcome_index, outcome in enumerate(outcomes):
                yield _Element(outcome, treatment, (treatment_index, outcome_index))


def _compute_density_curves(name: str, prior_draws: Floats, posterior_draws: Floats) -> Floats:
    """Return the grid and the two densities on it, of shape (3, grid point)."""
    low, high = (
        (-1.0, 1.0) if name.startswith("rho") else _choose_range(prior_draws, posterior_draws)
    )
    edges = np.linspace(low, high, _GRID_POINT_COUNT + 1)
    pooled = np.concatenate([prior_draws, posterior_draws])
    first, last = np.searchsorted(edges, [pooled.min(), pooled.max()])
    support = slice(first - 1, last)
    densities = (_estimate_density(each, edges, support) for each in (prior_draws, posterior_draws))
    return np.array([(edges[1:] + edges[:-1]) / 2, *densities])


def _choose_range(prior_draws: Floats, posterior_draws: Floats) -> tuple[float, float]:
    """Return round limits that hold zero, the posterior and the bulk of the prior."""
    (prior_low, prior_high), (posterior_low, posterior_high) = (
        np.quantile(draws, [0, _UPPER_QUANTILE]) for draws in (prior_draws, posterior_draws)
    )
    low = min(0.0, prior_low, posterior_low)
    high = max(posterior_high, min(prior_high * 1.02, posterior_high * _MAX_PRIOR_RANGE))
    step = 10 ** np.floor(np.log10(high - low)) / 2
    return np.floor(low / step) * step, np.ceil(high / step - 0.1) * step


def _estimate_density(draws: Floats, edges: Floats, support: slice) -> Floats:
    """Return a histogram smoothed within `support`, so that a uniform prior keeps its edges."""
    step = edges[1] - edges[0]
    histogram = np.histogram(draws, _GRID_POINT_COUNT, (edges[0], edges[-1]))[0] / len(draws) / step
    interquartile_range = np.ptp(np.quantile(draws, [0.25, 0.75]))
    bandwidth = _BANDWIDTH_FACTOR * interquartile_range * len(draws) ** -0.2 / step
    bandwidth = np.clip(bandwidth, *_BANDWIDTH_LIMITS)
    bins = np.arange(_GRID_POINT_COUNT)[max(support.start, 0) : support.stop]
    # The kernel is reflected at both ends of the support, which conserves the total mass.
    images = (bins, 2 * bins[0] - 1 - bins, 2 * bins[-1] + 1 - bins)
    kernel = sum(np.exp(-0.5 * ((bins[:, None] - image) / bandwidth) ** 2) for image in images)
    density = np.zeros(_GRID_POINT_COUNT)
    density[bins] = kernel @ (histogram[bins] / np.sum(kernel, axis=0))
    return density
