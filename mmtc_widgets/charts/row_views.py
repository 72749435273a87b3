"""The Vega-Lite views of a `RowChart`.

They are written without Altair, because they draw the first picture and every streamed batch:
importing Altair takes 0.4 s of CPU time, and it builds each layer in about 5 ms.
"""

from mmtc_widgets.charts.base import GREY, Spec
from mmtc_widgets.charts.encodings import INNER_LABEL_AXIS, encode_axis
from mmtc_widgets.charts.row_column import Column
from mmtc_widgets.charts.row_layout import HEADING_HEIGHT, INSET, PADDING, RowLayout
from mmtc_widgets.charts.text import FONT_SIZE, LINE_HEIGHT, SMALL_FONT_SIZE, wrap_text

_DESCRIBED = {"tooltip": {"field": "text"}, "description": {"field": "text"}}
_CURSOR = {"expr": "datum.controlId ? 'pointer' : 'default'"}


def _build_layer(dataset: str, column_index: int, mark: Spec, **encoding: Spec) -> Spec:
    return {
        "data": {"name": dataset},
        "transform": [{"filter": {"field": "column", "equal": column_index}}],
        "mark": mark if "description" in encoding else {**mark, "aria": False},
        "encoding": encoding,
    }


def _encode_rows(layout: RowLayout, axis: Spec | None = None) -> Spec:
    scale = {"type": "band", "domain": list(layout.labels.values()), "padding": 0}
    return {"field": "label", "type": "nominal", "scale": scale, "axis": axis}


def _encode_lanes(layout: RowLayout) -> Spec:
    lane_count = layout.mark_lanes[-1] + 1
    margin = (layout.row_height - lane_count * layout.lane_height) / 2
    scale = {
        "type": "band",
        "domain": list(range(lane_count)),
        "range": [margin, layout.row_height - margin],
        "paddingInner": 0.1,
        "paddingOuter": 0.05,
    }
    return {"field": "lane", "type": "ordinal", "scale": scale}


def _encode_value(field: str) -> Spec:
    return {"field": field, "type": "quantitative"}


def _build_stripes(column_index: int, y: Spec) -> Spec:
    """Return the rows' backgrounds, which also take clicks and outline the selected row."""
    mark = {
        "type": "rect",
        "style": "outline",
        "fill": GREY,
        "fillOpacity": {"expr": "datum.is_striped ? 0.1 : 0"},
        "strokeWidth": {"expr": "datum.is_selected ? 1.5 : 0"},
        "cursor": _CURSOR,
    }
    return _build_layer("cells", column_index, mark, y=y)


def _build_title(lines: list[str], indent: float, offset: float) -> Spec:
    title = {"text": lines, "anchor": "start", "frame": "group", "fontSize": FONT_SIZE}
    return {"title": {**title, "dx": indent, "offset": offset}} if lines else {}


def build_label_view(layout: RowLayout, title: str) -> Spec:
    """Return the view whose y axis names the rows.

    Parameters
    ----------
    layout : RowLayout
        The chart's layout.
    title : str
        The heading above the labels.
    """
    lines = wrap_text(title, layout.label_width - PADDING, is_bold=True) if title else []
    return {
        **_build_title(lines, PADDING, PADDING),
        "width": layout.label_width,
        "height": layout.row_height * len(layout.labels),
        **_build_stripes(-1, _encode_rows(layout, INNER_LABEL_AXIS)),
    }


def build_column_view(layout: RowLayout, index: int, column: Column, symbols: Spec) -> Spec:
    """Return the layered view of one column.

    Parameters
    ----------
    layout : RowLayout
        The chart's layout.
    index : int
        The column's index.
    column : Column
        The column.
    symbols : dict
        The `stroke`, `fill` and `shape` encodings of the chart's series.
    """
    size, y = layout.columns[index], _encode_rows(layout)
    text_mark: Spec = {
        "type": "text",
        "fontStyle": {"expr": "datum.kind == 'remark' ? 'italic' : 'normal'"},
        "opacity": {"expr": "datum.kind == 'value' ? 1 : 0.72"},
        "cursor": _CURSOR,
    }
    text_encoding = {"y": y, "text": {"field": "text"}}
    layers = [_build_stripes(index, y)]
    if column.axis is None:
        text_mark |= {"align": "left", "x": INSET / 2, "lineBreak": "\n", "lineHeight": LINE_HEIGHT}
        text_mark["dy"] = {"expr": f"{-LINE_HEIGHT / 2} * (length(split(datum.text, '\\n')) - 1)"}
    else:
        layers += _build_plot_layers(layout, index, column, symbols)
        text_encoding["yOffset"] = _encode_lanes(layout)
        if size.text_width:
            text_mark |= {"align": "right", "x": size.width - PADDING}
        else:
            text_mark |= {"x": size.width / 2, "fontSize": SMALL_FONT_SIZE, "dy": 1}
    layers.append(_build_layer("texts", index, text_mark, **text_encoding))
    if size.heading:
        position = {"x": size.width - PADDING, "y": -HEADING_HEIGHT / 2, "align": "right"}
        mark = {"type": "text", "fontSize": SMALL_FONT_SIZE, **position}
        layers.append(_build_layer("headings", index, mark, text={"field": "text"}))
    return {
        **_build_title(size.title, INSET / 2, PADDING if layout.overflows else size.title_offset),
        "width": size.width,
        "height": layout.row_height * len(layout.labels),
        "layer": layers,
    }


def _build_plot_layers(layout: RowLayout, index: int, column: Column, symbols: Spec) -> list[Spec]:
    assert column.axis is not None
    size = layout.columns[index]
    x = {**_encode_value("value"), **encode_axis(column.axis, "", size.axis_length)}
    x["scale"]["range"] = [INSET, INSET + size.axis_length]
    x["axis"] |= {
        "title": size.captions or None,
        "titleFontSize": SMALL_FONT_SIZE,
        "labelFontSize": SMALL_FONT_SIZE,
        "orient": "top" if layout.overflows else "bottom",
    }
    rows = {"y": _encode_rows(layout)}
    lanes = {**rows, "yOffset": _encode_lanes(layout)}
    stroke = symbols["stroke"]
    layers = []
    if column.data["bars"]:
        mark = {"type": "bar", "orient": "horizontal", "fillOpacity": 0.75}
        ends = {"x": x, "x2": {"field": "start"}}
        colours = {"fill": symbols["fill"], "stroke": stroke}
        layers.append(_build_layer("bars", index, mark, **ends, **lanes, **colours, **_DESCRIBED))
    if column.reference is not None and layout.has_text_lanes(index):
        mark = {
            "type": "tick",
            "style": "muted",
            "size": layout.lane_height - 2,
            "orient": "vertical",
        }
        layers.append(
            _build_layer("references", index, {**mark, "opacity": 1, "thickness": 1}, x=x, **lanes)
        )
    elif column.reference is not None:
        layers.append(_build_layer("references", index, {"type": "rule"}, x=x))
    if column.data["markers"]:
        mark = {"type": "tick", "orient": "vertical", "opacity": 1, "strokeWidth": 1.5}
        is_split = layout.has_text_lanes(index)
        mark["size"] = layout.lane_height * (1 if is_split else layout.mark_lanes[-1] + 1) - 2
        position = {"x": x, **(lanes if is_split else rows)}
        layers.append(_build_layer("markers", index, mark, **position, stroke=stroke, **_DESCRIBED))
    # The legend takes its shapes from the layer of points, even if that is empty.
    if column.data["points"] or not column.data["bars"] or symbols["shape"]["legend"]:
        line = {"type": "rule", "strokeWidth": {"expr": "datum.thickness"}, "cursor": _CURSOR}
        limits = {"x": {**x, "field": "lower"}, "x2": {"field": "upper"}}
        point = {"type": "point", "opacity": 1, "strokeWidth": 1.6, "cursor": _CURSOR}
        arrow = {**point, "shape": "M-0.6,-1L0.6,0L-0.6,1", "size": 70}
        arrow["angle"] = {"expr": "datum.side == 'lower' ? 180 : 0"}
        described = _DESCRIBED if column.data["points"] else {}
        symbol = {**point, "size": {"expr": "datum.area"}}
        layers += [
            _build_layer("intervals", index, line, **limits, **lanes, stroke=stroke),
            _build_layer("arrows", index, arrow, x=x, **lanes, stroke=stroke),
            _build_layer("points", index, symbol, x=x, **lanes, **symbols, **described),
        ]
    return layers
