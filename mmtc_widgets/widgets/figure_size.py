"""The printed size of figures that are saved from the screen, which all panels share."""

from collections.abc import Callable
from typing import NamedTuple

from mmtc_widgets.charts.base import Chart
from mmtc_widgets.charts.image_size import DEFAULT_DPI, parse_width, validate_dpi
from mmtc_widgets.session import Session, SessionSnapshot

_WIDTH_KEY, _DPI_KEY = "figure_width", "figure_dpi"
_DEFAULT_WIDTH = 170.0  # a journal's full page


class FigureSize(NamedTuple):
    """A width in millimetres, and a PNG's pixels per inch."""

    width: float
    dpi: float


def get_figure_size(live: SessionSnapshot) -> FigureSize:
    """Return the chosen size.

    Parameters
    ----------
    live : SessionSnapshot
        The state.
    """
    get_setting = live.state.get_setting
    return FigureSize(
        get_setting(_WIDTH_KEY, _DEFAULT_WIDTH), get_setting(_DPI_KEY, float(DEFAULT_DPI))
    )


def set_figure_size(session: Session, width: float, dpi: float) -> None:
    """Store a size, or raise ValueError if it is out of range.

    Parameters
    ----------
    session : Session
        Stores the size.
    width, dpi : float
        As in `FigureSize`.
    """
    parse_width(f"{width} mm")
    validate_dpi(dpi)
    session.set_view(_WIDTH_KEY, float(width))
    session.set_view(_DPI_KEY, float(dpi))


def list_figure_formats(
    build_chart: Callable[[], Chart], size: FigureSize
) -> dict[str, Callable[[], bytes | str]]:
    """Return the function that renders each file format, by suffix.

    Parameters
    ----------
    build_chart : callable
        Returns the chart. It is called only when a file is rendered.
    size : FigureSize
        The chart's printed size.
    """
    width = f"{size.width:g} mm"
    return {
        "svg": lambda: build_chart().to_svg(width=width),
        "pdf": lambda: build_chart().to_pdf(width=width),
        "png": lambda: build_chart().to_png(width=width, dpi=size.dpi),
    }
