"""The league table as a shaded grid. Columns that do not fit continue in a block below."""

import math
from collections.abc import Mapping, Sequence
from itertools import batched
from typing import Any, NamedTuple

import pandas as pd
lazy import altair as alt

from mmtc_widgets.analysis.effects.basis import IMAGINED_SUFFIX
from mmtc_widgets.analysis.summary import DEFAULT_LEVEL
from mmtc_widgets.charts.base import (
    CATEGORY_COLOURS,
    DEFAULT_WIDTH,
    GREY,
    Chart,
    Rows,
    cache_spec,
    to_records,
)
from mmtc_widgets.charts.encodings import INNER_LABEL_AXIS, build_legend
from mmtc_widgets.charts.plot import create_layer
from mmtc_widgets.charts.scales import INTERVAL_TEMPLATE, format_effect, get_axis_title
from mmtc_widgets.charts.text import (
    FONT_SIZE,
    LINE_HEIGHT,
    SMALL_FONT_SIZE,
    fit_labels,
    measure_text,
    wrap_text,
)
from mmtc_widgets.network import MEASURES, Network

# In pixels. In a narrow cell, the interval takes two lines.
_WIDE_CELL_WIDTH, _NARROW_CELL_WIDTH, _MAX_CELL_WIDTH = 66, 42, 110
_MIN_LABEL_WIDTH, _MAX_LABEL_WIDTH, _LABEL_SHARE = 95, 260, 0.4
_MAX_CELL_HEIGHT, _FRAME_HEIGHT, _PADDING = 46, 130, 5
_INTERVAL_FONT_SIZE, _CELL_LINE_HEIGHT = 10, 12
_MAX_LABEL_LINE_COUNT, _MAX_HEADER_LINE_COUNT = 8, 5
_SHADE_OPACITY = "59"  # hexadecimal
_COLOURS = (CATEGORY_COLOURS[2] + _SHADE_OPACITY, CATEGORY_COLOURS[1] + _SHADE_OPACITY, GREY + "22")
_MISSING, _IMAGINED_MARK = "–", "*"
_NULL_SHADE = "interval includes no effect"


class _Grid(NamedTuple):
    """The wrapped labels of the rows and the columns, and the sizes in pixels."""

    rows: tuple[str, ...]
    columns: tuple[str, ...]
    label_width: int
    block_size: int
    cell_width: int
    cell_height: int


def _is_ratio(network: Network, outcome: str) -> bool:
    return MEASURES[network.measures[outcome]].is_ratio


def format_league_caption(network: Network, outcome: str) -> str:
    """Return the sentences that give the table's scale and orientation.

    Parameters
    ----------
    network : Network
        Gives the outcome's label, measure and direction.
    outcome : str
        The outcome's name.
    """
    scale = get_axis_title(network, outcome).lower()
    caption = f"{network.labels.format_outcome(outcome)}: {scale} of the row against the column."
    if direction := network.better.get(outcome):
        side = "Above" if direction == "higher" else "Below"
        caption += f" {side} {int(_is_ratio(network, outcome))} favours the row."
    return caption


def format_league_cell(row: Mapping[str, Any], network: Network) -> str:
    """Return one effect's median and interval as text.

    Parameters
    ----------
    row : mapping
        A row of `compute_pairwise_effects`.
    network : Network
        Gives the outcome's measure.
    """
    text = _join_values(_format_values(row, network))
    return text + IMAGINED_SUFFIX * str(row["basis"]).endswith(IMAGINED_SUFFIX)


def _format_values(row: Mapping[str, Any], network: Network) -> list[str]:
    """Return an effect's median and limits as text; none if it is unbounded."""
    if row["unbounded"]:
        return []
    is_ratio = _is_ratio(network, row["outcome"])
    return [format_effect(row[name], is_ratio) for name in ("median", "lower", "upper")]


def _join_values(values: Sequence[str]) -> str:
    return INTERVAL_TEMPLATE.format(*values) if values else "unbounded"


def build_league_chart(
    rows: pd.DataFrame,
    *,
    network: Network,
    outcome: str,
    upper_outcome: str | None = None,
    level: float = DEFAULT_LEVEL,
    width: int | None = None,
    height: int = 460,
) -> Chart:
    """Print pairwise effects and their intervals, shaded where an interval excludes no effect.

    Parameters
    ----------
    rows : DataFrame
        Rows of `compute_pairwise_effects`, at most one for each ordered pair.
    network : Network
        Gives the labels, and the outcomes' measures and directions.
    outcome : str
        The outcome's name.
    upper_outcome : str, optional
        The outcome above the diagonal. Rows then keep the network's order, as the triangles need.
    level : float
        The intervals' probability.
    width : int, optional
        In pixels. By default every column fits.
    height : int
        In pixels. The chart is taller if its rows need more.
    """
    records = to_records(rows)
    row_names, column_names = _list_treatments(records, network, keeps_order=bool(upper_outcome))
    labels = {name: network.labels.format_treatment(name) for name in (*column_names, *row_names)}
    if width is None:
        label_width = min(max(map(measure_text, labels.values()), default=0), _MAX_LABEL_WIDTH)
        full_width = label_width + (_WIDE_CELL_WIDTH + _PADDING) * len(column_names)
        width = max(DEFAULT_WIDTH, round(full_width) + 4 * _PADDING)
    grid = _lay_out_grid(labels, row_names, column_names, width, height)
    outcomes = [outcome, *filter(None, [upper_outcome])]
    has_directions = all(name in network.better for name in outcomes)
    words = ("better", "worse") if has_directions else ("higher", "lower")
    shades = (*(f"row {word}" for word in words), _NULL_SHADE)

    cells: Rows = []
    by_pair = {(row["treatment"], row["comparator"]): row for row in records}
    for index, (comparator, header) in enumerate(zip(column_names, grid.columns, strict=True)):
        for treatment, label in zip(row_names, grid.rows, strict=True):
            if treatment == comparator:
                continue
            cell: dict[str, Any] = {
                "treatment": treatment,
                "comparator": comparator,
                "row": label,
                "column": header,
                "block": index // grid.block_size,
                "shade": shades[2],
                "estimate": _MISSING,
                "interval": "",
            }
            text = "not estimable"
            if row := by_pair.get((treatment, comparator)):
                values = _format_values(row, network)
                cell |= _describe_cell(values, row["basis"], grid)
                if values and row["lower"] * row["upper"] > 0:
                    is_reversed = has_directions and network.better[row["outcome"]] == "lower"
                    cell["shade"] = shades[(row["median"] < 0) != is_reversed]
                text = f"{_join_values(values)} · {row['basis']}"
            cell["text"] = f"{labels[treatment]} against {labels[comparator]}: {text}"
            cells.append(cell)
    title = _list_title_lines(network, outcomes, width)
    key = _describe_cells(cells, network, outcomes, level)
    subtitle = tuple(wrap_text(key, width - 4 * _PADDING, None, SMALL_FONT_SIZE))
    return Chart(_build_spec(grid, title, subtitle, shades, width), {"cells": cells})


def _list_treatments(rows: Rows, network: Network, *, keeps_order: bool) -> tuple[list[str], ...]:
    """Return the names of the rows, and of the columns."""
    treatments = list(dict.fromkeys(row["treatment"] for row in rows))
    comparators = {row["comparator"] for row in rows}
    if keeps_order:
        names = [name for name in network.treatments if name in comparators or name in treatments]
        return names, names
    if comparators == set(treatments):
        return treatments, treatments
    return treatments, [name for name in network.treatments if name in comparators]


def _lay_out_grid(
    labels: Mapping[str, str], rows: Sequence[str], columns: Sequence[str], width: int, height: int
) -> _Grid:
    """Fit the columns to `width`. If their labels do not fit, columns and rows are numbered."""
    width, column_count = width - 2 * _PADDING, max(len(columns), 1)
    natural_width = max(map(measure_text, labels.values()), default=0) + 5 * _PADDING
    spare_widths = (width - cell * column_count for cell in (_WIDE_CELL_WIDTH, _NARROW_CELL_WIDTH))
    spare_width = next((each for each in spare_widths if each >= _MIN_LABEL_WIDTH), math.inf)
    label_width = int(min(natural_width, spare_width, _LABEL_SHARE * width, _MAX_LABEL_WIDTH))
    block_count = math.ceil(column_count / max((width - label_width) // _NARROW_CELL_WIDTH, 1))
    block_size = math.ceil(column_count / block_count)
    cell_width = min((width - label_width) // block_size, _MAX_CELL_WIDTH)

    header_width = cell_width - _PADDING
    headers = [wrap_text(labels[name], header_width, None, SMALL_FONT_SIZE) for name in columns]
    if block_count > 1 or any(
        len(lines) > _MAX_HEADER_LINE_COUNT or " ".join(lines) != labels[name]
        for name, lines in zip(columns, headers, strict=True)
    ):
        numbers = {name: number for number, name in enumerate(labels, 1)}
        headers = [[str(numbers[name])] for name in columns]
        labels = {name: f"{numbers[name]}. {label}" for name, label in labels.items()}
    lines = fit_labels(labels.values(), label_width - 2 * _PADDING, _MAX_LABEL_LINE_COUNT)
    cell_line_count = 2 if cell_width >= _WIDE_CELL_WIDTH else 3
    min_height = LINE_HEIGHT * max([cell_line_count, *(len(lines[labels[name]]) for name in rows)])
    available = (height - _FRAME_HEIGHT) // max(len(rows), 1)
    return _Grid(
        rows=tuple("\n".join(lines[labels[name]]) for name in rows),
        columns=tuple("\n".join(each) for each in headers),
        label_width=label_width,
        block_size=block_size,
        cell_width=cell_width,
        cell_height=max(min(available, _MAX_CELL_HEIGHT), min_height + _PADDING),
    )


def _describe_cell(values: Sequence[str], basis: str, grid: _Grid) -> dict[str, Any]:
    """Return the printed text of an estimable effect, from `_format_values`."""
    mark = _IMAGINED_MARK * basis.endswith(IMAGINED_SUFFIX)
    if not values:
        return {"estimate": f"?{mark}"}
    median, lower, upper = values
    lines = (
        [f"{lower} to {upper}"] if grid.cell_width >= _WIDE_CELL_WIDTH else [f"{lower} to", upper]
    )
    cell: dict[str, Any] = {"estimate": median + mark, "interval": "\n".join(lines)}
    # A long interval is set smaller, so that it stays within its cell.
    font_size = (grid.cell_width - _PADDING) * FONT_SIZE / max(map(measure_text, lines))
    if font_size < _INTERVAL_FONT_SIZE:
        cell["font_size"] = round(font_size, 1)
    return cell


def _list_title_lines(network: Network, outcomes: Sequence[str], width: int) -> tuple[str, ...]:
    titles = [network.labels.format_outcome(name) for name in outcomes]
    if len(titles) > 1:
        titles = [f"Lower left: {titles[0]}", f"Upper right: {titles[1]}"]
    line_width = width - 4 * _PADDING
    return tuple(line for title in titles for line in wrap_text(title, line_width, is_bold=True))


def _describe_cells(cells: Rows, network: Network, outcomes: Sequence[str], level: float) -> str:
    """Return what a cell holds, and what each symbol that occurs stands for."""
    scales = " and ".join(dict.fromkeys(get_axis_title(network, name) for name in outcomes))
    printed = "".join(cell["estimate"] for cell in cells)
    symbols = {_MISSING: "not estimable", "?": "unbounded", _IMAGINED_MARK: "imagined trial"}
    keys = [f"{symbol} {meaning}" for symbol, meaning in symbols.items() if symbol in printed]
    return "; ".join([f"{scales.capitalize()}: median, {100 * level:g}% CrI", *keys])


@cache_spec
def _build_spec(
    grid: _Grid,
    title: tuple[str, ...],
    subtitle: tuple[str, ...],
    shades: tuple[str, ...],
    width: int,
) -> alt.VConcatChart:
    blocks = [
        _build_block(grid, index, headers, shades, width)
        for index, headers in enumerate(
            batched(grid.columns or ("",), grid.block_size, strict=False)
        )
    ]
    heading = {"text": list(title), "subtitle": list(subtitle), "anchor": "start", "frame": "group"}
    blocks[0] = blocks[0].properties(
        title={**heading, "fontSize": 12, "subtitleFontSize": SMALL_FONT_SIZE}
    )
    chart = alt.VConcatChart(vconcat=blocks, spacing=2 * _PADDING)
    return chart.properties(description="League table", usermeta={"width": width}, padding=_PADDING)


def _build_block(
    grid: _Grid, index: int, headers: tuple[str, ...], shades: tuple[str, ...], width: int
) -> alt.LayerChart:
    block_width = grid.label_width + grid.cell_width * len(headers)
    header_lines = "split(datum.label, '\\n')"
    x = alt.X(
        "column:N",
        scale={"domain": list(headers), "range": [grid.label_width, block_width], "padding": 0.02},
        axis={
            "title": None,
            "orient": "top",
            "ticks": False,
            "domain": False,
            "labelAngle": 0,
            "labelLimit": 0,
            "labelFontSize": SMALL_FONT_SIZE,
            "labelLineHeight": _CELL_LINE_HEIGHT,
            "labelExpr": header_lines,
            "labelBaseline": "top",
            "labelPadding": _CELL_LINE_HEIGHT * max(each.count("\n") + 1 for each in headers) + 3,
        },
    )
    y = alt.Y("row:N", scale={"domain": list(grid.rows), "padding": 0.03}, axis=INNER_LABEL_AXIS)
    base = create_layer("cells").transform_filter(alt.datum.block == index)
    base = base.encode(x, y, tooltip="text:N")
    shade = alt.Fill(
        "shade:N",
        scale={"domain": list(shades), "range": list(_COLOURS)},
        legend={**build_legend(shades, width, indent=2 * _PADDING), "symbolType": "square"},
    )
    top = -_CELL_LINE_HEIGHT / (2 if grid.cell_width >= _WIDE_CELL_WIDTH else 1)
    estimates = base.mark_text(
        aria=False,
        dy=alt.ExprRef(f"datum.interval ? {top} : 0"),
        fontWeight=alt.ExprRef(f"datum.shade == '{_NULL_SHADE}' ? 'normal' : 'bold'"),
    )
    intervals = base.mark_text(
        aria=False,
        dy=top + LINE_HEIGHT,
        fontSize=alt.ExprRef(f"datum.font_size || {_INTERVAL_FONT_SIZE}"),
        lineBreak="\n",
        lineHeight=_CELL_LINE_HEIGHT - 1,
    )
    return alt.LayerChart(
        layer=[
            base.mark_rect().encode(shade, description="text:N"),
            estimates.encode(text="estimate:N"),
            intervals.encode(text="interval:N"),
        ],
        width=block_width,
        height=grid.cell_height * len(grid.rows),
    )
