"""The physical size of a saved figure."""

import re
from numbers import Real
from xml.etree import ElementTree

POINTS_PER_INCH, MILLIMETRES_PER_INCH = 72, 25.4
DEFAULT_DPI = 300

_INCHES_PER_UNIT = {"mm": 1 / MILLIMETRES_PER_INCH, "cm": 10 / MILLIMETRES_PER_INCH, "in": 1.0}
_WIDTH_RANGE = 30, 1200  # millimetres: from a thumbnail to an A0 poster
_DPI_RANGE = 36, 2400
_MAX_PIXEL_COUNT = 150_000_000  # 600 MB while it is rendered


def parse_width(width: str) -> float:
    """Return a width in inches.

    Parameters
    ----------
    width : str
        A number and a unit: "170 mm", "8.5 cm" or "7 in".
    """
    match = re.fullmatch(r"\s*(-?\d+\.?\d*|\.\d+)\s*(mm|cm|in)\s*", str(width), re.IGNORECASE)
    if match is None:
        raise ValueError(
            f"The width must be a number with mm, cm or in, such as “170 mm”, not “{width}”."
        )
    inches = float(match[1]) * _INCHES_PER_UNIT[match[2].lower()]
    low, high = _WIDTH_RANGE
    if not low <= round(inches * MILLIMETRES_PER_INCH, 6) <= high:
        raise ValueError(f"The width must be from {low} to {high} mm, not {width}.")
    return inches


def validate_dpi(dpi: float) -> None:
    """Raise ValueError unless a resolution is a number within the limits.

    Parameters
    ----------
    dpi : float
        Pixels per inch.
    """
    low, high = _DPI_RANGE
    if not isinstance(dpi, Real) or not low <= dpi <= high:
        raise ValueError(f"The resolution must be from {low} to {high} dpi, not {dpi}.")


def _split_root(svg: str) -> tuple[str, str]:
    end = svg.index(">") + 1
    return svg[:end], svg[end:]


def get_svg_size(svg: str) -> tuple[float, float]:
    """Return the width and the height of an SVG's view box.

    Parameters
    ----------
    svg : str
        An image that Vega rendered.
    """
    root = ElementTree.fromstring(f"{_split_root(svg)[0]}</svg>")
    _, _, width, height = map(float, root.attrib["viewBox"].split())
    return width, height


def resize_svg(svg: str, width: float, unit: str = "") -> str:
    """Return an SVG scaled to a width.

    Parameters
    ----------
    svg : str
        An image that Vega rendered.
    width : float
        The new width.
    unit : str
        A CSS unit; by default pixels.
    """
    old_width, old_height = get_svg_size(svg)
    size = f'width="{width:.7g}{unit}" height="{width * old_height / old_width:.7g}{unit}"'
    root, content = _split_root(svg)
    return re.sub(r'width="[^"]*" height="[^"]*"', size, root) + content


def compute_pixel_width(svg: str, inches: float, dpi: float) -> int:
    """Return the width in pixels of a PNG, or raise ValueError if it cannot be rendered.

    Parameters
    ----------
    svg : str
        The image.
    inches : float
        The printed width.
    dpi : float
        Pixels per inch.
    """
    validate_dpi(dpi)
    width, height = get_svg_size(svg)
    pixel_width = round(inches * dpi)
    if (pixel_count := pixel_width**2 * height / width) > _MAX_PIXEL_COUNT:
        raise ValueError(
            f"That PNG would have {pixel_count / 1e6:,.0f} million pixels, and the limit is "
            f"{_MAX_PIXEL_COUNT // 10**6} million. Lower the width or the resolution, or use PDF."
        )
    return pixel_width
