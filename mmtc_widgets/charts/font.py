"""The charts' font, for viewers that lack Arial and every other font with its metrics."""

from functools import cache
from importlib.resources import files

_FONT_PATH = "widgets/static/chart-font.css"  # built with the widgets' front end


@cache
def read_font_css() -> str:
    """Return the `@font-face` rules of Arimo's Latin characters, as data URLs."""
    return files("mmtc_widgets").joinpath(_FONT_PATH).read_text(encoding="utf-8")


def insert_font(svg: str) -> str:
    """Return an SVG that holds its font.

    Parameters
    ----------
    svg : str
        An image that Vega rendered.
    """
    return svg.replace(">", f"><defs><style>{read_font_css()}</style></defs>", 1)
