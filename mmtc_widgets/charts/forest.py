"""The forest plot: a column per outcome, a row per treatment, and any number of series."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, get_args

lazy import pandas as pd

from mmtc_widgets.charts.axis_cache import get_cached_axis
from mmtc_widgets.charts.base import DEFAULT_WIDTH, GREY, PALETTE, SHAPES, Chart, Rows, to_records
from mmtc_widgets.charts.encodings import LINE_SYMBOL, TICK_SYMBOL, Series
from mmtc_widgets.charts.row_column import Column
from mmtc_widgets.charts.rows import RowChart
from mmtc_widgets.charts.scales import Axis, format_effect, format_interval, get_axis_title
from mmtc_widgets.network import MEASURES, Network
from mmtc_widgets.network.labels import split_components
from mmtc_widgets.network.validation import validate_name

type ForestOrder = Literal["network", "estimate", "name"]

IMAGINED_SERIES = Series("imagined trial", PALETTE[1], "cross")
"""In the colour of imagined edges in the graph."""

_BASIS_SERIES = {
    "direct": Series("direct evidence", shape="square"),
    "mixed": Series("direct and indirect"),
    "indirect": Series("indirect evidence", is_filled=False),
    "borrowed": Series("borrowed from other outcomes", shape="triangle-up", is_filled=False),
    "imagined": IMAGINED_SERIES._replace(label="rests on an imagined trial"),
}
_PREDICTIVE_SERIES = Series("thin line: a new study", GREY, LINE_SYMBOL)
_REFERENCE_SERIES = Series("no effect", GREY, TICK_SYMBOL)
_INTERVAL_SYMBOL = "M-1.5,0H1.5M-0.5,0a0.5,0.5 0 1,0 1,0a0.5,0.5 0 1,0 -1,0"  # a point on a line
_VALUE_COLUMNS = ("lower", "median", "upper", "predictive_lower", "predictive_upper")
_DIRECTION_CAPTIONS = {"higher": "treatment better →", "lower": "← treatment better"}
_GHOST_AREA = 25


@dataclass(frozen=True, eq=False)
class ForestSeries:
    """One set of estimates.

    Attributes
    ----------
    name : str
        The legend entry.
    table : DataFrame
        `outcome`, `treatment`, `median`, `lower` and `upper` on the log scale; optionally
        `comparator`, `basis`, `unbounded` and the predictive limits. A truth needs no limits.
    role : {"fit", "ghost", "truth"}
        A fit has its own lane in each row. A ghost is an earlier fit, drawn in grey below the
        lanes. A truth is a vertical line across them. All have their values printed.
    """

    name: str
    table: pd.DataFrame
    role: Literal["fit", "ghost", "truth"] = "fit"


class ForestSelection(NamedTuple):
    """What a click on an estimate does in a widget. A cell is a (treatment, outcome)."""

    control_id: str  # the control that a click sets
    value_by_cell: Mapping[tuple[str, str], str]  # other cells take no clicks
    selected: tuple[str, str] | None  # the cell that is outlined


def compute_forest_axes(records: Rows, network: Network, subject: str = "") -> dict[str, Axis]:
    """Return each outcome's axis, through the active `AxisCache`.

    Parameters
    ----------
    records : list of dict
        The estimates, as in `ForestSeries.table`.
    network : Network
        Gives each outcome's measure.
    subject : str
        Part of the cache's key, such as the treatment of a plot that shows only one.
    """
    values_by_outcome: dict[str, list[float]] = defaultdict(list)
    for row in records:
        values = [row[column] for column in _VALUE_COLUMNS if row.get(column) is not None]
        if values and row.get("unbounded"):  # the other values reflect only the prior's width
            values = [min(values, key=abs)]
        values_by_outcome[row["outcome"]] += values
    ratios = {name for name, measure in network.measures.items() if MEASURES[measure].is_ratio}
    comparators = frozenset(row.get("comparator") for row in records)
    is_predictive = any("predictive_lower" in row for row in records)
    return {
        outcome: get_cached_axis(
            Axis.from_values(values, outcome in ratios),
            (subject, outcome, comparators, is_predictive),
            has_arrows=True,
        )
        for outcome, values in values_by_outcome.items()
    }


def build_forest_chart(
    series: Sequence[ForestSeries],
    network: Network,
    *,
    outcome: str | None = None,
    selection: ForestSelection | None = None,
    sort: ForestOrder | Sequence[str] = "network",
    level: float = 0.95,
    heading: str | None = None,
    width: int = DEFAULT_WIDTH,
    height: int = 420,
) -> Chart:
    """Draw and print medians and intervals, with an arrow wherever the axis cuts an interval.

    Parameters
    ----------
    series : sequence of ForestSeries
        The estimates.
    network : Network
        Gives the labels, and each outcome's measure and direction.
    outcome : str, optional
        The only outcome to draw; by default all, side by side.
    selection : ForestSelection, optional
        Makes estimates clickable in a widget.
    sort : {"network", "estimate", "name"} or sequence of str
        The order of the rows: as given; by the first series' median on the first outcome, best
        first (or highest, if the outcome has no direction); by label; or as the listed
        treatments, followed by any others.
    level : float
        The intervals' probability.
    heading : str, optional
        What the symbols and the lines are; by default "median, 95% CrI".
    width, height : int
        In pixels. Rows shrink to fit `height` for as long as they stay legible.
    """
    records = {each: to_records(each.table) for each in series}
    if outcome is not None:
        validate_name("outcome", outcome, network.outcomes)
        records = {
            key: [r for r in rows if r["outcome"] == outcome] for key, rows in records.items()
        }
    all_rows = [row for rows in records.values() for row in rows]
    axes = compute_forest_axes(all_rows, network)
    # A ghost's treatments and outcomes may since have been removed or renamed.
    current_rows = [row for each in series if each.role != "ghost" for row in records[each]]
    names = sort_treatments(current_rows, network, sort)
    chart = RowChart({name: _format_row(name, network) for name in names}, width, height)
    heading = heading or f"median, {100 * level:g}% CrI"
    columns = _add_columns(chart, current_rows, network, axes, heading)

    fits = [each for each in series if each.role == "fit"]
    styles = {each: _get_series_style(each, fits) for each in series}
    bases = {_get_basis_key(row) for row in records[fits[0]]} if len(fits) == 1 else set()
    legend = [style for key, style in _BASIS_SERIES.items() if key in bases]
    legend += [styles[each] for each in series if each.role != "fit" or not legend]
    if any(row.get("predictive_lower") is not None for row in current_rows):
        legend.append(_PREDICTIVE_SERIES)
    for entry in (*legend, _REFERENCE_SERIES):
        chart.add_legend_entry(entry)

    for lane, each in enumerate(sorted(series, key=lambda each: each.role != "fit")):
        for row in records[each]:
            column = columns.get(row["outcome"])
            if column and row["treatment"] in chart.rows:
                style = styles[each]
                if each.role == "fit" and len(fits) == 1:
                    style = _BASIS_SERIES.get(_get_basis_key(row), style)
                _add_estimate(column, axes[row["outcome"]], row, each, style, lane)
    if selection:
        _add_click_actions(columns, selection)
    heading_entry = Series(heading, GREY, _INTERVAL_SYMBOL)
    return chart.build("Forest plot of treatment effects", heading_entry=heading_entry)


def _format_row(name: str, network: Network) -> str:
    """Return the label of a treatment or of a package of its components. Other text is kept."""
    labels = network.labels
    is_package = labels.treatments.keys() >= set(split_components(name))
    return labels.format_package(name) if is_package else labels.format_treatment(name)


def _add_click_actions(columns: Mapping[str, Column], selection: ForestSelection) -> None:
    for (treatment, outcome), value in selection.value_by_cell.items():
        if outcome in columns:
            is_selected = (treatment, outcome) == selection.selected
            columns[outcome].set_click_action(
                treatment, selection.control_id, value, is_selected=is_selected
            )


def sort_treatments(rows: Rows, network: Network, sort: ForestOrder | Sequence[str]) -> list[str]:
    """Return the treatments of some estimates, in the order of a forest plot's rows.

    Parameters
    ----------
    rows : list of dict
        The estimates.
    network, sort
        As for `build_forest_chart`.
    """
    labels = {row["treatment"]: _format_row(row["treatment"], network) for row in rows}
    if not isinstance(sort, str):
        return list(dict.fromkeys([*(name for name in sort if name in labels), *labels]))
    if sort not in get_args(ForestOrder.__value__):
        raise ValueError(f"sort must be 'network', 'estimate' or 'name', not {sort!r}.")
    names = list(labels)
    if sort == "name":
        names.sort(key=lambda name: labels[name].casefold())
    elif sort == "estimate" and rows:
        outcome = rows[0]["outcome"]
        sign = 1 if network.better.get(outcome) == "lower" else -1
        medians = {
            row["treatment"]: sign * row["median"]
            for row in reversed(rows)
            if row["outcome"] == outcome and row["median"] is not None
        }
        names.sort(key=lambda name: medians.get(name, math.inf))
    return names


def _add_columns(
    chart: RowChart, rows: Rows, network: Network, axes: Mapping[str, Axis], heading: str
) -> dict[str, Column]:
    comparators = {row.get("comparator") for row in rows}
    comparator = comparators.pop() if len(comparators) == 1 else None
    against = f" v {network.labels.format_treatment(comparator)}" if comparator else ""
    return {
        outcome: chart.add_column(
            network.labels.format_outcome(outcome),
            axes[outcome],
            [
                get_axis_title(network, outcome) + against,
                _DIRECTION_CAPTIONS.get(network.better.get(outcome) or "", ""),
            ],
            reference=0,
            heading=heading,
        )
        for outcome in dict.fromkeys(row["outcome"] for row in rows)
    }


def _get_series_style(series: ForestSeries, fits: list[ForestSeries]) -> Series:
    if series.role == "truth":
        return Series(series.name, PALETTE[4], TICK_SYMBOL)
    if series.role == "ghost":
        return Series(series.name, GREY, "diamond")
    index = fits.index(series)
    shape = SHAPES[(index + index // len(SHAPES)) % len(SHAPES)]
    return Series(series.name, PALETTE[index % len(PALETTE)], shape)


def _get_basis_key(row: Mapping[str, Any]) -> str:
    basis = row.get("basis") or ""
    return "imagined" if "imagined" in basis else basis


def _add_estimate(
    column: Column,
    axis: Axis,
    row: Mapping[str, Any],
    series: ForestSeries,
    style: Series,
    lane: int,
) -> None:
    treatment, median, lower, upper = (
        row.get(k) for k in ("treatment", "median", "lower", "upper")
    )
    treatment = str(treatment)
    if median is None:
        if series.role == "fit":
            column.add_remark(treatment, "not estimable", lane=lane)
        return
    text, details = format_effect(median, axis.ratio), [row.get("basis")]
    if series.role == "truth":
        column.add_marker(treatment, median, style, text)
        column.add_text(treatment, f"truth {text}", lane=lane, is_secondary=True)
        return
    if lower is not None and upper is not None:
        text = format_interval(median, lower, upper, axis.ratio)
        if row.get("unbounded"):
            (lower, upper, text), median = extend_unbounded_side(lower, upper), None
    if row.get("predictive_lower") is not None and series.role == "fit":
        limits = row["predictive_lower"], row["predictive_upper"]
        column.add_outer_interval(treatment, limits, series=style, lane=lane)
        if not row.get("unbounded"):
            details.append(
                "new study: " + " to ".join(format_effect(x, axis.ratio) for x in limits)
            )
    options: dict[str, Any] = {}
    if series.role == "ghost":
        options = {"area": _GHOST_AREA, "is_secondary": True}
    values = lower, median, upper
    column.add_interval(
        treatment,
        values,
        text,
        series=style,
        lane=lane,
        details=details,
        name=series.name,
        **options,
    )


def extend_unbounded_side(lower: float, upper: float) -> tuple[float, float, str]:
    """Return the limits with the one that the prior sets made infinite, and their label.

    Parameters
    ----------
    lower, upper : float
        The limits of an effect that the data bound on one side only.
    """
    if lower + upper < 0:
        return -math.inf, upper, "unbounded below"
    return lower, math.inf, "unbounded above"
