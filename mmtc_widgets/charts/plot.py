"""The frame of a layered chart with two axes: its title, its one legend and its size."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

lazy import altair as alt

from mmtc_widgets.charts.base import Chart, Rows, Spec
from mmtc_widgets.charts.encodings import (
    Series,
    encode_axis,
    encode_symbols,
    measure_legend_height,
)
from mmtc_widgets.charts.scales import Axis
from mmtc_widgets.charts.text import FONT_SIZE, LINE_HEIGHT, SMALL_FONT_SIZE, wrap_text

DESCRIBED: Spec = {"tooltip": "text:N", "description": "text:N"}
"""The encodings that give a mark its row's `text` as a tooltip, and to screen readers."""
SYMBOLS: Spec = dict.fromkeys(("stroke", "fill", "shape"), "series:N")
"""The encodings that style a point as the legend entry that its field `series` names."""

# In pixels.
MIN_PLOT_HEIGHT = 200
"""A chart exceeds its requested height rather than leave less than this between its axes' ends."""
MIN_COMPACT_PLOT_HEIGHT = 160
"""The same for a chart whose panel has several rows of controls, so that its x axis is in view."""
_Y_AXIS_WIDTH, _RIGHT_MARGIN = 60, 10
_TICK_HEIGHT, _TITLE_OFFSET, _PADDING = 24, 6, 5
_TITLE_LINE_HEIGHT = FONT_SIZE + 2


def create_layer(dataset: str) -> alt.Chart:
    """Return an Altair chart over one of a `Chart`'s datasets.

    Parameters
    ----------
    dataset : str
        The dataset's name.
    """
    return alt.Chart(alt.NamedData(dataset))


def combine_layers(*layers: alt.Chart | alt.LayerChart, **properties: Any) -> alt.LayerChart:
    """Return `altair.layer` of charts without facets, whose result is always a layered chart.

    Parameters
    ----------
    *layers : altair.Chart or altair.LayerChart
        From back to front.
    **properties
        Properties of the whole, such as `width`.
    """
    return alt.LayerChart(layer=layers, **properties)


def fits_legend(series: Sequence[Series], width: int, height: int, max_share: float = 0.25) -> bool:
    """Return whether a legend leaves most of a chart's height to the plot.

    Parameters
    ----------
    series : sequence of Series
        The legend's entries.
    width, height : int
        The chart's size in pixels.
    max_share : float
        The part of `height` that the legend may take.
    """
    labels = [each.label for each in series]
    return measure_legend_height(labels, width) <= max_share * height


@dataclass(frozen=True)
class Plot:
    """The axes, legend, title and size of a layered chart.

    Attributes
    ----------
    x, y : Axis
        The limits.
    x_title, y_title : str
        The axes' titles.
    series : tuple of Series
        The legend's entries.
    width, height : int
        The chart's size in pixels, with its axes, legend and title.
    title : str
        The chart's title.
    min_inner_height : int
        The minimum length of the y axis in pixels.
    """

    x: Axis
    y: Axis
    x_title: str
    y_title: str
    series: tuple[Series, ...]
    width: int
    height: int
    title: str = ""
    min_inner_height: int = MIN_PLOT_HEIGHT

    @property
    def inner_width(self) -> int:
        """The approximate length of the x axis in pixels."""
        return self.width - _Y_AXIS_WIDTH - _RIGHT_MARGIN

    def measure_inner_height(self, subtitle: str = "") -> int:
        """Return the approximate length of the y axis in pixels.

        Parameters
        ----------
        subtitle : str
            As for `create_chart`.
        """
        return max(self.height - self._measure_frame_height(subtitle), self.min_inner_height)

    def build_encoding(self) -> Spec:
        """Return the scales, the axes and the legend that all layers share."""
        x = encode_axis(self.x, self.x_title, self.inner_width)
        y = encode_axis(self.y, self.y_title, self.measure_inner_height(), is_vertical=True)
        positions = {"x": {"type": "quantitative", **x}, "y": {"type": "quantitative", **y}}
        return positions | encode_symbols(self.series, self.width)

    def create_chart(
        self,
        spec: Spec,
        data: Mapping[str, Rows],
        description: str,
        subtitle: str = "",
        encoding: Spec | None = None,
    ) -> Chart:
        """Return the chart of some layers, with this frame's size and title.

        Parameters
        ----------
        spec : dict
            The layers, whose channels name only their fields. They hold no limit or label, so
            Altair builds them once, and a new axis costs no more than new rows.
        data : mapping
            The rows of each dataset.
        description : str
            The alternative text.
        subtitle : str
            A sentence below the title.
        encoding : dict, optional
            The shared channels, in place of those of `build_encoding`.
        """
        # A shared channel without a field applies only to the layers that use that channel.
        channels = {
            name: {key: value for key, value in channel.items() if key != "field"}
            for name, channel in (encoding or self.build_encoding()).items()
        }
        frame: Spec = {
            "encoding": channels,
            "description": description,
            "width": self.width,
            "height": self._measure_frame_height(subtitle) + self.measure_inner_height(subtitle),
            "autosize": {"type": "fit", "contains": "padding"},
        }
        if self.title:
            frame["title"] = build_title(self.title, subtitle, self.width)
        return Chart({**spec, **frame}, data)

    def _measure_frame_height(self, subtitle: str) -> int:
        height = 2 * _PADDING + _TICK_HEIGHT
        height += measure_legend_height([each.label for each in self.series], self.width)
        height += _TITLE_LINE_HEIGHT * len(wrap_text(self.x_title, self.inner_width))
        if self.title:
            title = build_title(self.title, subtitle, self.width)
            height += _TITLE_OFFSET + _TITLE_LINE_HEIGHT * len(title["text"])
            height += LINE_HEIGHT * len(title.get("subtitle", ()))
        return height


def add_title(chart: Chart, text: str, width: int) -> Chart:
    """Return a chart with a title across its whole width.

    Parameters
    ----------
    chart : Chart
        The chart.
    text, width
        As for `build_title`.
    """
    return replace(chart, spec={**chart.spec, "title": build_title(text, "", width)})


def build_title(text: str, subtitle: str, width: int) -> Spec:
    """Return a Vega-Lite title at the chart's left edge, wrapped to its width.

    Parameters
    ----------
    text, subtitle : str
        The title, and a sentence below it or "".
    width : int
        The chart's width in pixels.
    """
    width -= 4 * _PADDING
    title = {
        "text": wrap_text(text, width, is_bold=True),
        "anchor": "start",
        "frame": "bounds",
        "fontSize": FONT_SIZE,
        "offset": _TITLE_OFFSET,
    }
    if subtitle:
        title["subtitle"] = wrap_text(subtitle, width, None, SMALL_FONT_SIZE)
        title["subtitleFontSize"] = SMALL_FONT_SIZE
    return title
