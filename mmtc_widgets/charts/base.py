"""A chart is a Vega-Lite spec and its named datasets, kept apart so a widget can swap rows.

Users' text goes in rows, in scales' domains and in the titles of views, axes and legends, which
Vega takes literally. It never goes in a field name, a channel's title or an expression.
"""

import json
import math
import textwrap
import threading
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache, lru_cache, wraps
from pathlib import Path
from typing import Any, Literal, cast

lazy import altair as alt
lazy import pandas as pd
lazy import vl_convert

from mmtc_widgets.charts import image_size
from mmtc_widgets.charts.altair_import import import_altair
from mmtc_widgets.charts.font import insert_font
from mmtc_widgets.charts.image_size import DEFAULT_DPI, MILLIMETRES_PER_INCH, POINTS_PER_INCH
from mmtc_widgets.charts.text import FONT_SIZE, SMALL_FONT_SIZE, wrap_text

Spec = dict[str, Any]
Rows = list[dict[str, Any]]
Theme = Literal["light", "dark"]

# After Okabe and Ito, adjusted to show on white and on black.
PALETTE = ("#2a7fc4", "#d55e00", "#009e73", "#cc79a7", "#c99700", "#56b4e9")
"""The colours of fits: the current one, then pins."""
CATEGORY_COLOURS = ("#9467bd", "#a6761d", "#1fa3a3", "#e7298a", "#7f8f1f", "#7b8fa8")
"""The colours of comparisons, treatments, outcomes and chains; always with a shape or a dash."""
GREY = "#8c8c8c"
BAND_COLOUR = f"{PALETTE[0]}38"
"""The translucent fill of a credible band."""
DASHES = ((1, 0), (6, 3), (2, 2), (8, 3, 2, 3), (12, 3), (1, 4))
SHAPES = ("circle", "square", "triangle-up", "diamond", "triangle-down", "cross")
DEFAULT_WIDTH = 640

_SPEC_CACHE_SIZE = 32
# A figure of a stated width is laid out with 8 pt type, or down to about 6 pt in a narrow column.
_PIXELS_PER_INCH = FONT_SIZE * POINTS_PER_INCH / 8
_LAYOUT_WIDTH_RANGE = 440, 1100
_CSS_PIXELS_PER_INCH = 96
_CAPTION_MARGIN = 16
_MAX_CAPTION_NOTE_LENGTH = 600  # characters; a longer list of names would dwarf the chart
_SCHEMA = "https://vega.github.io/schema/vega-lite/v6.json"


def _build_config(foreground: str, muted: str, grid: str, background: str) -> Spec:
    guide = {
        "labelColor": foreground,
        "titleColor": foreground,
        "labelFontSize": 12,
        "titleFontSize": 12,
        "titleFontWeight": "normal",
    }
    return {
        "background": background,
        "font": "Arial, Helvetica, Liberation Sans, Arimo, sans-serif",
        "view": {"stroke": None},
        "axis": {**guide, "gridColor": grid, "domainColor": muted, "tickColor": muted},
        "legend": {**guide, "orient": "top", "labelLimit": 260},
        "header": guide,
        "title": {"color": foreground, "subtitleColor": muted, "fontSize": 13},
        "text": {"color": foreground, "fontSize": 12},
        "rule": {"color": muted},
        "range": {"category": list(PALETTE)},
        "style": {
            "ink": {"color": foreground},
            "muted": {"color": muted},
            "outline": {"stroke": foreground},
            "halo": {"stroke": background, "fill": background},
        },
    }


THEMES: dict[Theme, Spec] = {
    "light": _build_config(
        foreground="#1f1f1f", muted="#666666", grid="#e6e6e6", background="#ffffff"
    ),
    "dark": _build_config(
        foreground="#eeeeee", muted="#aaaaaa", grid="#383838", background="#111111"
    ),
}


def to_records(frame: pd.DataFrame) -> Rows:
    """Return a table as JSON records, with None for NaN and infinities.

    Parameters
    ----------
    frame : DataFrame
        The table.
    """
    names = [str(name) for name in frame.columns]
    columns = [
        [None if isinstance(v, float) and not math.isfinite(v) else v for v in column.tolist()]
        for _, column in frame.items()
    ]
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


def cache_spec[**P](build_chart: Callable[P, alt.TopLevelMixin]) -> Callable[P, Spec]:
    """Decorate a function that builds an Altair chart, so that it returns a cached spec.

    Altair takes about 5 ms a layer, which streamed draws would otherwise pay for every batch.

    Parameters
    ----------
    build_chart : callable
        Takes hashable arguments, and returns a chart over `alt.NamedData`.
    """

    @wraps(build_chart)
    def build_spec(*arguments: P.args, **options: P.kwargs) -> Spec:
        import_altair()
        spec = build_chart(*arguments, **options).to_dict(validate=False)
        return {key: value for key, value in spec.items() if key not in ("config", "$schema")}

    return cast("Callable[P, Spec]", lru_cache(_SPEC_CACHE_SIZE)(build_spec))


@cache
def preload_altair() -> None:
    """Import Altair in the background, once, so that no click waits for it."""
    threading.Thread(target=import_altair, name="mmtc-altair", daemon=True).start()


@dataclass(frozen=True, repr=False)
class Chart:
    """A chart that shows in a notebook offline, saves itself and converts to Altair.

    Parameters
    ----------
    spec : dict
        The Vega-Lite spec, over named datasets.
    data : mapping
        The rows of each dataset.
    notes : tuple of str
        Sentences that saved files print below the chart.
    provenance : str
        A label that every rendering carries, such as "Simulated data".
    rebuild : callable, optional
        Returns the same chart laid out for another width in pixels.
    """

    spec: Spec
    data: Mapping[str, Rows]
    notes: tuple[str, ...] = ()
    provenance: str = ""
    rebuild: Callable[[int], Chart] | None = None

    def with_caption(self, provenance: str, notes: Iterable[str] = ()) -> Chart:
        """Return the chart with a label above it, and notes that a saved file prints too.

        Parameters
        ----------
        provenance : str
            The label, such as "Simulated data". If it is empty, there is none.
        notes : iterable of str
            Sentences that a widget or a report shows beside the chart, and a file inside it.
            One that is already the chart's subtitle is omitted.
        """
        subtitle = " ".join(_list_lines(self._get_title().get("subtitle")))
        unprinted = tuple(note for note in notes if note != subtitle)
        return replace(self, provenance=provenance, notes=unprinted)

    def get_labelled_spec(self) -> Spec:
        """Return the spec with the provenance in its title, and without the notes."""
        if not self.provenance:
            return self.spec
        title, lines = self._get_title(), self._wrap_caption(self.provenance, FONT_SIZE + 1)
        if title:
            title |= {"subtitle": [*_list_lines(title.get("subtitle")), *lines]}
        else:
            title = {
                "text": lines,
                "anchor": "start",
                "fontWeight": "normal",
                "fontStyle": "italic",
            }
        return {**self.spec, "title": title}

    def to_dict(self, theme: Theme = "light") -> Spec:
        """Return the whole Vega-Lite document, with its data and its caption.

        Parameters
        ----------
        theme : {"light", "dark"}
            The colours.
        """
        if theme not in THEMES:
            raise ValueError(f"theme must be 'light' or 'dark', not {theme!r}.")
        config = {**THEMES[theme], **self.spec.get("config", {})}
        # The outline of a selected row belongs to the screen.
        config["style"] = {**config["style"], "outline": {"stroke": "transparent"}}
        spec: Spec = {
            "$schema": _SCHEMA,
            **self.get_labelled_spec(),
            "config": config,
            "datasets": dict(self.data),
        }
        if spec.get("width") == "container":
            spec["width"] = DEFAULT_WIDTH
        if self.notes:
            spec["title"] = caption = self._build_caption()
            if isinstance(spec.get("height"), int) and "autosize" in spec:
                fits_height = spec["autosize"]["type"] == "fit"
                spec["height"] += fits_height * (SMALL_FONT_SIZE + 2) * len(caption["subtitle"])
        return spec

    def _get_title(self) -> Spec:
        title = self.spec.get("title", {})
        return dict(title) if isinstance(title, dict) else {"text": title}

    def _wrap_caption(self, text: str, size: float) -> list[str]:
        width = self.spec.get("usermeta", self.spec).get("width")
        width = width if isinstance(width, int | float) else DEFAULT_WIDTH
        return wrap_text(text, width - _CAPTION_MARGIN, None, size)

    def _build_caption(self) -> Spec:
        """Return a caption below the chart: its title and the provenance, then the notes."""
        title = self._get_title()
        heading = _list_lines(title.get("text"))
        if self.provenance:
            heading += self._wrap_caption(self.provenance, FONT_SIZE + 2)
        notes = [textwrap.shorten(note, _MAX_CAPTION_NOTE_LENGTH) for note in self.notes]
        lines = _list_lines(title.get("subtitle"))
        lines += [line for note in notes for line in self._wrap_caption(note, SMALL_FONT_SIZE)]
        return {
            "text": heading or " ",  # Vega omits an empty title
            "subtitle": lines,
            "orient": "bottom",
            "anchor": "start",
            "frame": "bounds",
            "offset": FONT_SIZE,
            "subtitleFontSize": SMALL_FONT_SIZE,
        }

    def to_altair(self, theme: Theme = "light") -> alt.TopLevelMixin:
        """Return the chart as an Altair object, to restyle or combine.

        Parameters
        ----------
        theme : {"light", "dark"}
            The colours.
        """
        spec = json.loads(json.dumps(self.to_dict(theme)))
        datasets = spec.pop("datasets")  # Altair would take seconds to validate each row
        return alt.Chart.from_dict(spec).properties(datasets=datasets)

    def _render_figure(self, theme: Theme, width: str | None) -> tuple[str, float]:
        """Return the SVG, laid out for `width` if possible, and its printed width in inches."""
        chart, inches = self, None if width is None else image_size.parse_width(width)
        if inches and self.rebuild:
            low, high = _LAYOUT_WIDTH_RANGE
            rebuilt = self.rebuild(round(min(max(inches * _PIXELS_PER_INCH, low), high)))
            chart = rebuilt.with_caption(self.provenance, self.notes)
        svg = vl_convert.vegalite_to_svg(chart.to_dict(theme), allowed_base_urls=[])
        return svg, inches or image_size.get_svg_size(svg)[0] / _CSS_PIXELS_PER_INCH

    def to_svg(
        self, theme: Theme = "light", *, width: str | None = None, embed_font: bool = True
    ) -> str:
        """Return the chart as SVG text.

        Parameters
        ----------
        theme : {"light", "dark"}
            The colours.
        width : str, optional
            The printed width, as for `save`.
        embed_font : bool
            Whether to include Arimo (30 kB), which a browser uses if it lacks Arial.
        """
        svg, inches = self._render_figure(theme, width)
        if embed_font:
            svg = insert_font(svg)
        return image_size.resize_svg(svg, inches * MILLIMETRES_PER_INCH, "mm") if width else svg

    def to_pdf(self, theme: Theme = "light", *, width: str | None = None) -> bytes:
        """Return the chart as a vector PDF of one page, with its font embedded.

        Parameters
        ----------
        theme : {"light", "dark"}
            The colours.
        width : str, optional
            The page's width, as for `save`.
        """
        svg, inches = self._render_figure(theme, width)
        return vl_convert.svg_to_pdf(image_size.resize_svg(svg, inches * POINTS_PER_INCH))

    def to_png(
        self, theme: Theme = "light", *, width: str | None = None, dpi: float = DEFAULT_DPI
    ) -> bytes:
        """Return the chart as PNG bytes, which record the resolution.

        Parameters
        ----------
        theme : {"light", "dark"}
            The colours.
        width : str, optional
            The printed width, as for `save`.
        dpi : float
            Pixels per inch.
        """
        svg, inches = self._render_figure(theme, width)
        # vl-convert takes an SVG's pixels as points, and rounds the scaled width down.
        points = (image_size.compute_pixel_width(svg, inches, dpi) + 0.25) * POINTS_PER_INCH / dpi
        return vl_convert.svg_to_png(image_size.resize_svg(svg, points), ppi=dpi)

    def save(
        self,
        path: str | Path,
        theme: Theme = "light",
        *,
        width: str | None = None,
        dpi: float = DEFAULT_DPI,
    ) -> None:
        """Write the chart to a file.

        Parameters
        ----------
        path : str or Path
            A name that ends in .svg, .pdf or .png.
        theme : {"light", "dark"}
            The colours.
        width : str, optional
            The printed width, such as "170 mm", "8.5 cm" or "7 in". A result's chart is laid out
            again for it. By default the chart keeps its layout, at 96 pixels per inch.
        dpi : float
            A PNG's pixels per inch.
        """
        path = Path(path)
        match path.suffix.lower():
            case ".svg":
                content = self.to_svg(theme, width=width).encode()
            case ".pdf":
                content = self.to_pdf(theme, width=width)
            case ".png":
                content = self.to_png(theme, width=width, dpi=dpi)
            case _:
                raise ValueError(f"Cannot save a chart as {path.name!r}: use .svg, .pdf or .png.")
        path.write_bytes(content)

    def _repr_svg_(self) -> str:
        return self.to_svg()

    def __repr__(self) -> str:
        return f"<Chart of {', '.join(self.data)}>"


def _list_lines(text: str | list[str] | None) -> list[str]:
    return [text] if isinstance(text, str) else list(text or ())
