"""Normal sites that match each margin's slope and curvature at the conditional mode.

They whiten the exact sampler's coordinates. The preview samples them in place of the margins, which
is a Laplace approximation and needs no continuity correction. With about one event or fewer, the
mode can be far from the mean, so the preview's site matches the posterior's moments instead
(expectation propagation).
"""

from collections.abc import Callable

import numpy as np
lazy from scipy.special import softmax

from mmtc_widgets.array_types import Booleans, Floats
from mmtc_widgets.inference.padding import PaddedProblem, Sites
from mmtc_widgets.inference.zero_cells import find_unbounded_directions
from mmtc_widgets.model import Model
from mmtc_widgets.model.margins import Site, build_margins
from mmtc_widgets.network.evidence import Evidence

# Distances are in standard errors of a result's own estimate.
_MAX_DISTANCE = 4  # of the point of expansion from that estimate, where curvature vanishes
_TOLERANCE = 0.1  # Newton's method stops at a shorter step
_MAX_ITERATIONS = 10
_MIN_SKEWED_VARIANCE = 1  # of a count's own estimate, which is about 1 / events
_MAX_MATCHED_COUNT = 16  # each costs two more modes, so further rows keep Laplace's sites
_CAVITY_SCORES = np.linspace(-6, 6, 601)[:, None]  # the quadrature's nodes
_MIN_SHARE = 1e-6  # of a cell's precision, from its own site or from the rest of the model


class Linearizer:
    """Newton's method for the sites. Each call continues from the last point of expansion.

    Parameters
    ----------
    evidence
        The rows to fit.
    model
        The resolved model whose margins are approximated.
    problem
        The padded problem that holds the sites: that model's, or its preview's.
    """

    def __init__(self, evidence: Evidence, model: Model, problem: PaddedProblem) -> None:
        margins, margin_data = build_margins(evidence, model), problem.data.margins
        rows: Booleans = margins.is_discrete
        if margin_data is not None:
            rows = rows & (margin_data.is_approximated[problem.cell_index] > 0)
        self._margins = margins.select_rows(rows)
        self._cells = problem.cell_index.outcome[rows], problem.cell_index.arm[rows]
        self._scale = evidence.scale[evidence.outcome[rows]]
        self._center, variance = self._margins.estimate_site()
        self._se, self._eta = np.sqrt(variance), self._center
        self._sites = problem.data.sites
        directions = find_unbounded_directions(evidence)
        is_skewed = (variance > _MIN_SKEWED_VARIANCE) & ~directions.is_whole_study[rows]
        order = np.lexsort([-variance, directions.group[rows] < 0])  # unbounded rows come first
        self._skewed_rows = order[is_skewed[order]][: _MAX_MATCHED_COUNT * (margin_data is None)]

    def fit_sites(self, compute_mode: Callable[[Sites], Floats], *, is_final: bool = True) -> Sites:
        """Return the problem's sites, expanded at the mode that they imply.

        Parameters
        ----------
        compute_mode
            Gives each cell's conditional mean under some sites, [outcome, arm].
        is_final
            False skips the matching of moments, which the hyperparameters barely depend on.
        """
        sites, limit = self._expand_margins(), _MAX_DISTANCE * self._se
        for _ in range(_MAX_ITERATIONS):
            mode = compute_mode(sites)[self._cells] * self._scale
            if not np.isfinite(mode).all():  # the hyperparameters are invalid: the chain reports it
                break
            mode = np.clip(mode, self._center - limit, self._center + limit)
            step, self._eta = np.abs(mode - self._eta) / self._se, mode
            sites = self._expand_margins()
            if (step < _TOLERANCE).all():
                break
        for row in self._skewed_rows if is_final else ():
            sites = self._match_moments(sites, row, compute_mode)
        return sites

    def _match_moments(
        self, sites: Sites, row: int, compute_mode: Callable[[Sites], Floats]
    ) -> Sites:
        """Return `sites` with one replaced, to give its cell the exact mean and variance."""
        cell, y, se = tuple(each[row] for each in self._cells), sites.y.copy(), sites.se.copy()
        mean = compute_mode(sites)[cell]
        # The mean follows the site's value in proportion to that site's share of the precision.
        y[cell] += se[cell]
        share = (compute_mode(sites._replace(y=y))[cell] - mean) / se[cell]
        if not _MIN_SHARE < share < 1 - _MIN_SHARE:
            return sites
        cavity = Site(
            (mean - share * sites.y[cell]) / (1 - share), se[cell] ** 2 * share / (1 - share)
        )
        eta = cavity.y + np.sqrt(cavity.variance) * _CAVITY_SCORES
        margin = self._margins.select_rows(np.array([row]))
        weights = softmax(
            margin.compute_log_density(eta * self._scale[row]) - _CAVITY_SCORES**2 / 2
        )
        mean = (weights * eta).sum()
        variance = (weights * (eta - mean) ** 2).sum()
        precision = max(1 / variance - 1 / cavity.variance, _MIN_SHARE / variance)
        y[cell] = mean + (mean - cavity.y) / (cavity.variance * precision)
        se[cell] = precision**-0.5
        return sites._replace(y=y, se=se)

    def _expand_margins(self) -> Sites:
        site = self._margins.compute_site(self._eta)
        y, se = self._sites.y.copy(), self._sites.se.copy()
        y[self._cells], se[self._cells] = site.y / self._scale, np.sqrt(site.variance) / self._scale
        return self._sites._replace(y=y, se=se)
