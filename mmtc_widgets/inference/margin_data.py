"""The padded arrays with which the sampler evaluates each result's own margin, and the copula."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
lazy from scipy.interpolate import CubicSpline

from mmtc_widgets.array_types import Array, Booleans, Floats
from mmtc_widgets.inference.signature import KernelSignature
from mmtc_widgets.inference.zero_cells import (
    AnchorGroups,
    find_unbounded_directions,
    label_anchor_groups,
)
from mmtc_widgets.model import Model
from mmtc_widgets.model.design import build_design
from mmtc_widgets.model.implied import get_flip_signs
from mmtc_widgets.model.likelihood import find_joined_rows
from mmtc_widgets.model.margins import (
    FORM_OFFSETS,
    MARGINS,
    Observations,
    RowMargins,
    build_margins,
)
from mmtc_widgets.network.evidence import Evidence

# Maps [row, ...] values, and optionally a fill value for the padding, to [outcome, arm, ...].
type RowScatter = Callable[..., Floats]

# In standard errors from a result's estimate, or in normal scores for the inverse spline.
KNOTS = np.linspace(-8, 8, 33)
# The interval of a 0% or 100% count is infinite. One this wide has the same probability.
_OPEN_INTERVAL_WIDTH = 1e3


class MarginCells(NamedTuple):
    """The cells that follow one margin. Other cells hold a valid placeholder."""

    observations: Observations
    scale: Array  # of the cell's outcome; 0 for other cells
    log_kernel_at_center: Array


class Anchors(NamedTuple):
    """One cell of each group that can diverge together (see `zero_cells`) anchors that group.

    The anchor's site is an auxiliary variable with its own coordinate, not an observation.
    """

    is_anchor: Array  # [outcome, arm]
    is_anchored: Array  # [outcome, arm] the cell is in a group, as its anchor is
    anchor_index: Array  # [outcome, arm]
    signed_sd: Array  # [anchor] prior SD (at least 1); positive for no events, negative for all
    cell_index: Array  # [anchor] flat index
    is_open_baseline: Array  # [anchor] see `AnchorGroups`


class MarginData(NamedTuple):
    """Arrays over cells, [outcome, arm], unless noted."""

    cells: tuple[MarginCells, ...]  # one for each of `KernelSignature.margins`
    center: Array  # the result's own estimate, finite for a zero cell too
    se: Array  # of that estimate
    is_discrete: Array
    is_interior: Array  # neither 0% nor 100%
    is_approximated: Array  # a normal site approximates its likelihood
    is_joined: Array  # by the copula
    permutation: Array  # [rank, outcome, arm] one-hot: joined cells first, narrowest interval first
    anchors: Anchors
    flip_signs: Array  # [outcome, 1]
    spline: Array  # [cell × interval, curve, power] see `_tabulate_curves`; None without a copula


def pad_margins(
    evidence: Evidence, model: Model, signature: KernelSignature, scatter_rows: RowScatter
) -> MarginData:
    """Pad each row's margin to the sizes of a signature.

    Parameters
    ----------
    evidence
        The rows to fit.
    model
        The resolved model, whose likelihood is not "normal".
    signature
        The fit's signature.
    scatter_rows
        Converts arrays over rows to arrays over cells.
    """
    margins, directions = build_margins(evidence, model), find_unbounded_directions(evidence)
    center, variance = margins.estimate_site()
    se, scale = np.sqrt(variance), evidence.scale[evidence.outcome]
    is_informative, is_interior = ~directions.is_uninformative, directions.side == 0
    is_joined = is_interior if signature.uses_rosenblatt else find_joined_rows(evidence, model)
    is_joined = is_joined & is_informative
    groups = label_anchor_groups(build_design(evidence, model))

    def pad_margin(name: str) -> MarginCells:
        rows = (margins.names == name) & is_informative
        value, size, offset = margins.observations
        if signature.uses_rosenblatt:
            # A joined cell's probability times the transform's Jacobian is p^−c (1 − p)^−(1 − c),
            # up to a constant: the binomial kernel of −c events in −1 trials.
            value = np.where(is_joined, -FORM_OFFSETS[str(model.form)], value)
            size = np.where(is_joined, -1.0, size)
        observations = Observations(
            scatter_rows(np.where(rows, value, 0.0)),
            scatter_rows(np.where(rows, size, 1.0), 1.0),
            scatter_rows(np.where(rows, offset, 0.0)),
        )
        log_kernel = MARGINS[name].compute_log_kernel(scatter_rows(center * rows), observations)
        return MarginCells(observations, scatter_rows(scale * rows), log_kernel)

    spline = None
    if signature.likelihood != "binomial":
        curves = _tabulate_curves(margins, is_joined, center, se, model, signature)
        spline = _fit_splines(scatter_rows(curves).reshape(-1, *curves.shape[1:]))
    # A count's interval of normal scores is about one standard error of its estimate wide.
    width = np.where(is_interior, se * margins.is_discrete, _OPEN_INTERVAL_WIDTH)
    order = scatter_rows(np.where(is_joined, width, np.inf), np.inf).argsort(0, kind="stable")
    return MarginData(
        cells=tuple(map(pad_margin, signature.margins)),
        center=scatter_rows(center / scale),
        se=scatter_rows(se / scale, 1.0),
        is_discrete=scatter_rows(margins.is_discrete),
        is_interior=scatter_rows(is_interior),
        is_approximated=scatter_rows((groups.group < 0) & is_informative),
        is_joined=scatter_rows(is_joined),
        permutation=(order[:, None] == np.arange(signature.width)[:, None]) * 1.0,
        anchors=_assign_anchors(evidence, model, signature, groups, center, scatter_rows),
        flip_signs=get_flip_signs(model, evidence.outcomes)[: signature.width, None],
        spline=spline,
    )


def _assign_anchors(
    evidence: Evidence,
    model: Model,
    signature: KernelSignature,
    groups: AnchorGroups,
    center: Floats,
    scatter_rows: RowScatter,
) -> Anchors:
    """Anchor each group at the row that bounds it most tightly, such as its largest arm."""
    directions, group = find_unbounded_directions(evidence), groups.group
    rows = np.flatnonzero(group >= 0)
    rows = rows[np.argsort(-(directions.side * center)[rows], kind="stable")]
    _, first, group_index = np.unique(group[rows], return_index=True, return_inverse=True)
    anchor_rows = rows[first]
    row_anchor, is_anchor_row = np.zeros((2, len(group)))
    row_anchor[rows], is_anchor_row[anchor_rows] = group_index, 1
    anchor_index, is_anchor = scatter_rows(row_anchor).astype(np.int32), scatter_rows(is_anchor_row)
    is_open_baseline = np.zeros(signature.anchor_count)
    is_open_baseline[: len(anchor_rows)] = groups.is_open_baseline[anchor_rows]
    is_baseline = groups.is_whole_study | groups.is_open_baseline
    prior_sd = np.where(is_baseline[anchor_rows], model.baseline_sd, model.effect_sd)
    signed_sd = np.ones(signature.anchor_count)
    signed_sd[: len(anchor_rows)] = np.maximum(prior_sd, 1) * -directions.side[anchor_rows]
    cell_index, cells = np.zeros(signature.anchor_count, np.int32), np.flatnonzero(is_anchor)
    cell_index[anchor_index.ravel()[cells]] = cells
    return Anchors(
        is_anchor, scatter_rows(group >= 0), anchor_index, signed_sd, cell_index, is_open_baseline
    )


def _tabulate_curves(
    margins: RowMargins,
    is_joined: Booleans,
    center: Floats,
    se: Floats,
    model: Model,
    signature: KernelSignature,
) -> Floats:
    """Tabulate the map between each joined row's eta and normal score, [row, curve, knot].

    The exact form has two curves, the ends of the score's interval at eta = center + se × knot.
    The other forms have one: the score there or, for the Rosenblatt transform, eta at score = knot.
    """
    joined = margins.select_rows(is_joined)
    eta = center[is_joined] + se[is_joined] * KNOTS[:, None]
    if signature.is_exact:
        lower, upper = (joined.compute_normal_score(eta, fraction) for fraction in (0.0, 1.0))
        curves = [
            np.where(np.isinf(lower), upper - _OPEN_INTERVAL_WIDTH, lower),
            np.where(np.isinf(upper), lower + _OPEN_INTERVAL_WIDTH, upper),
        ]
    elif signature.uses_rosenblatt:
        scores = np.broadcast_to(KNOTS[:, None], eta.shape)
        curves = [joined.invert_normal_score(scores, FORM_OFFSETS[str(model.form)])]
    else:
        curves = [joined.compute_normal_score(eta, FORM_OFFSETS[str(model.form)])]
    values = np.zeros((len(center), len(curves), len(KNOTS)))
    values[is_joined] = np.moveaxis(np.array(curves), -1, 0)
    return values


def _fit_splines(values: Floats) -> Floats:
    """Convert [cell, curve, knot] values to cubic coefficients [cell × interval, curve, power]."""
    coefficients = CubicSpline(np.arange(len(KNOTS)), values, axis=2).c
    by_cell = coefficients.transpose(2, 1, 3, 0)
    return np.ascontiguousarray(by_cell).reshape(-1, *by_cell.shape[2:])
