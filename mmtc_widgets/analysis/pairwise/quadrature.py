"""Adaptive trapezoid quadrature of many unimodal densities at once.

The trapezoid rule converges geometrically for a smooth density that vanishes at both ends of its
grid. So each grid is moved until it covers its density, and refined until it resolves it.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from mmtc_widgets.array_types import Booleans, Floats, Indices

type LogDensity = Callable[[Floats, Indices], Floats]
"""Maps nodes of shape (node, item), and those items' indices, to log densities of that shape."""

# A grid covers its density if both ends are this far below the peak, in log units: 4.9 SDs of a
# normal density. Its ends are moved to the second value, which leaves a margin.
_COVERED_DROP, _TRIMMED_DROP = 12.0, 16.0
# The largest second difference of the log density, weighted by the density relative to its peak.
# For a normal density it is (step / SD)², and 1.2 gives a relative error of 1e-7.
_MAX_ROUGHNESS = 1.2
_MAX_SECOND_DIFFERENCE = 1e3  # so that a cliff below 0.1% of the peak needs no refinement
_MAX_EXTENSION = 2.0  # of a grid's width, on one side in one pass
_MIN_TRIMMED_FRACTION = 0.25  # a grid that would lose less of its width gets more nodes instead
_MAX_NODE_COUNT = 1000  # a grid with more nodes is not refined again
_MAX_PASS_COUNT = 60  # enough to extend a grid by a factor of 1e9 and to trim it again
_MAX_BATCH_VALUES = 50_000  # keeps a batch in the processor's cache, and memory bounded


class DensityTable(NamedTuple):
    """Log densities on evenly spaced grids that have the same number of nodes.

    Attributes
    ----------
    items : ndarray of int, shape (item,)
        The densities' indices.
    nodes, log_density : ndarray, shape (node, item)
        The grids, and the values on them.
    log_integral : ndarray, shape (item,)
        The logarithm of each density's integral.
    """

    items: Indices
    nodes: Floats
    log_density: Floats
    log_integral: Floats


class _Batch(NamedTuple):
    items: Indices
    low: Floats
    high: Floats
    is_covered: Booleans  # [item, end]: the density was once negligible at that end, so it still is
    node_count: int
    pass_count: int = 1


def tabulate_densities(
    log_density: LogDensity, low: Floats, high: Floats, node_count: int
) -> Iterator[DensityTable]:
    """Yield tables that together hold each density once, on a grid that resolves it.

    Parameters
    ----------
    log_density : callable
        The unnormalised log densities, each with one mode.
    low, high : ndarray, shape (item,)
        A guess at each density's range. A poor one costs only time.
    node_count : int
        The number of nodes to start with.
    """
    pending = [_Batch(np.arange(len(low)), low, high, np.zeros((len(low), 2), bool), node_count)]
    while pending:
        batch = pending.pop()
        size = max(_MAX_BATCH_VALUES // batch.node_count, 1)
        if len(batch.items) > size:
            for start in range(0, len(batch.items), size):
                pending.append(_select_items(batch, slice(start, start + size)))
        elif len(batch.items):
            table, remaining = _evaluate_batch(log_density, batch)
            pending += remaining
            if len(table.items):
                yield table


def integrate_densities(
    log_density: LogDensity, low: Floats, high: Floats, node_count: int
) -> Floats:
    """Return the logarithm of each density's integral, shape (item,).

    Parameters
    ----------
    log_density, low, high, node_count
        As for `tabulate_densities`.
    """
    log_integrals = np.empty(len(low))
    for table in tabulate_densities(log_density, low, high, node_count):
        log_integrals[table.items] = table.log_integral
    return log_integrals


def _select_items(batch: _Batch, selection: slice | Booleans) -> _Batch:
    names = ("items", "low", "high", "is_covered")
    return batch._replace(**{name: getattr(batch, name)[selection] for name in names})


def _evaluate_batch(log_density: LogDensity, batch: _Batch) -> tuple[DensityTable, list[_Batch]]:
    """Return the table of the densities that are resolved, and new grids for the others."""
    step = (batch.high - batch.low) / (batch.node_count - 1)
    nodes = batch.low + step * np.arange(batch.node_count)[:, None]
    values = log_density(nodes, batch.items)
    peak = values.max(0)
    relative = values - peak
    weights = np.exp(relative)
    curvature = abs(np.diff(relative, 2, axis=0)).clip(max=_MAX_SECOND_DIFFERENCE)
    nearby_weight = np.max([weights[:-2], weights[1:-1], weights[2:]], axis=0)
    roughness = (curvature * nearby_weight).max(0)
    batch = batch._replace(is_covered=batch.is_covered | (relative[[0, -1]].T < -_COVERED_DROP))
    is_covered = batch.is_covered.all(1)
    is_done = is_covered & ((roughness <= _MAX_ROUGHNESS) | (batch.node_count > _MAX_NODE_COUNT))
    log_integral = peak + np.log(weights.sum(0) * step)
    if is_done.all():
        return DensityTable(batch.items, nodes, values, log_integral), []
    if batch.pass_count >= _MAX_PASS_COUNT:
        raise ArithmeticError(f"Quadrature has not converged in {_MAX_PASS_COUNT} passes.")
    table = DensityTable(
        batch.items[is_done], nodes[:, is_done], values[:, is_done], log_integral[is_done]
    )
    rest = _select_items(batch, ~is_done)
    relative, step = relative[:, ~is_done], step[~is_done]
    moved = rest._replace(
        low=rest.low + step * _count_steps_to_trim(relative, rest.is_covered[:, 0]),
        high=rest.high - step * _count_steps_to_trim(relative[::-1], rest.is_covered[:, 1]),
        pass_count=batch.pass_count + 1,
    )
    is_trimmed = moved.high - moved.low < (1 - _MIN_TRIMMED_FRACTION) * (rest.high - rest.low)
    needs_nodes = is_covered[~is_done] & ~is_trimmed
    refined = _select_items(moved, needs_nodes)._replace(node_count=2 * batch.node_count - 1)
    return table, [_select_items(moved, ~needs_nodes), refined]


def _count_steps_to_trim(relative: Floats, is_covered: Booleans) -> Floats:
    """Return how many steps each grid's start should advance; negative to extend the grid."""
    trimmed = np.maximum((relative > -_TRIMMED_DROP).argmax(0) - 1, 0)
    # A concave log density lies below its tangent, which therefore bounds the extension.
    shortfall, max_steps = relative[0] + _TRIMMED_DROP, _MAX_EXTENSION * len(relative)
    slope = np.maximum(relative[1] - relative[0], _TRIMMED_DROP / max_steps / len(relative))
    extension = np.minimum(shortfall / slope, max_steps)
    return np.where(is_covered, trimmed, -extension)
