"""Arranges a figure's treatments on a circle, with labels that are whole and apart."""

import math
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

from mmtc_widgets.charts.text import LINE_HEIGHT, SMALL_FONT_SIZE, measure_text, wrap_text

# In pixels.
_MIN_RADIUS, _MAX_RADIUS = 70, 170
_LABEL_GAP = 4
_WRAP_WIDTHS = (150, 120, 95, 76)
_MAX_RADIAL_LABEL_WIDTH = 160
_MAX_LINE_COUNT = 4
_CENTRED_SINE = 0.05  # a label this close to the vertical axis is centred on its node


class Label(NamedTuple):
    """A node's label.

    Attributes
    ----------
    lines : list of str
        Its text.
    x, y : float
        Its anchor in pixels from the circle's centre, with y upward: the middle of its first line.
    align : str
        The side of the text that `x` gives: "left", "center" or "right".
    angle : float
        Its clockwise rotation in degrees.
    """

    lines: list[str]
    x: float
    y: float
    align: str
    angle: float = 0.0

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        """The left, bottom, right and top edges of an unrotated label."""
        width = max(measure_text(line, SMALL_FONT_SIZE) for line in self.lines)
        left = self.x - width * {"left": 0, "center": 0.5, "right": 1}[self.align]
        top = self.y + LINE_HEIGHT / 2
        return left, top - LINE_HEIGHT * len(self.lines), left + width, top


class CircleLayout(NamedTuple):
    """The geometry of one graph, in pixels.

    Attributes
    ----------
    radius : float
        The circle's radius.
    width, bottom, top : float
        The graph's width, and its extent below (negative) and above the circle's centre.
    labels : sequence of Label
        Each node's label.
    """

    radius: float
    width: float
    bottom: float
    top: float
    labels: Sequence[Label]


def list_angles(count: int) -> list[float]:
    """Return the nodes' angles in radians, clockwise from the top.

    Parameters
    ----------
    count : int
        The number of nodes.
    """
    return [2 * math.pi * index / count for index in range(count)]


def lay_out_horizontally(
    texts: Sequence[str], width: float, node_radius: float
) -> CircleLayout | None:
    """Return the largest circle whose wrapped labels fit a width, or None if there is none.

    Parameters
    ----------
    texts : sequence of str
        The labels.
    width : float
        The available width in pixels.
    node_radius : float
        The largest node's radius in pixels.
    """
    layouts = [_try_wrap_width(texts, width, node_radius, each) for each in _WRAP_WIDTHS]
    return max(filter(None, layouts), key=lambda layout: layout.radius, default=None)


def _try_wrap_width(
    texts: Sequence[str], width: float, node_radius: float, wrap_width: float
) -> CircleLayout | None:
    wrapped = [wrap_text(text, wrap_width, None, SMALL_FONT_SIZE) for text in texts]
    breaks_word = any(" ".join(a).split() != b.split() for a, b in zip(wrapped, texts, strict=True))
    if breaks_word or any(len(lines) > _MAX_LINE_COUNT for lines in wrapped):
        return None
    angles, offset = list_angles(len(texts)), node_radius + _LABEL_GAP
    limits = [_MAX_RADIUS, width / 2 - offset]
    for lines, angle in zip(wrapped, angles, strict=True):
        if abs(math.sin(angle)) > _CENTRED_SINE:
            room = width / 2 - max(measure_text(line, SMALL_FONT_SIZE) for line in lines)
            limits.append(room / abs(math.sin(angle)) - offset)
    if (radius := min(limits)) < _MIN_RADIUS:
        return None
    labels = [_position_label(*pair, radius + offset) for pair in zip(wrapped, angles, strict=True)]
    boxes = [label.bounds for label in labels]
    if any(_do_overlap(first, second) for first, second in combinations(boxes, 2)):
        return None
    bottom = min([-radius - offset, *(box[1] for box in boxes)])
    top = max([radius + offset, *(box[3] for box in boxes)])
    return CircleLayout(radius, width, bottom, top, labels)


def _position_label(lines: list[str], angle: float, distance: float) -> Label:
    sine, cosine = math.sin(angle), math.cos(angle)
    height = LINE_HEIGHT * len(lines)
    middle = cosine * (distance + height / 2)
    align = "center" if abs(sine) <= _CENTRED_SINE else "left" if sine > 0 else "right"
    return Label(lines, distance * sine, middle + (height - LINE_HEIGHT) / 2, align)


def _do_overlap(first: Sequence[float], second: Sequence[float]) -> bool:
    gaps = (2 * _LABEL_GAP, 1)
    return all(
        max(first[axis], second[axis]) < min(first[axis + 2], second[axis + 2]) + gap
        for axis, gap in enumerate(gaps)
    )


def lay_out_radially(texts: Sequence[str], width: float, node_radius: float) -> CircleLayout | None:
    """Return a circle with labels along its radii, or None if they are too long.

    The layout is wider than `width` if the nodes need a larger circle.

    Parameters
    ----------
    texts, width, node_radius
        As for `lay_out_horizontally`.
    """
    longest = max((measure_text(text, SMALL_FONT_SIZE) for text in texts), default=0)
    if longest > _MAX_RADIAL_LABEL_WIDTH:
        return None
    offset = node_radius + _LABEL_GAP
    min_radius = max(_MIN_RADIUS, len(texts) * LINE_HEIGHT / (2 * math.pi))
    radius = max(min(width / 2 - offset - longest, _MAX_RADIUS), min_radius)
    labels = []
    for text, angle in zip(texts, list_angles(len(texts)), strict=True):
        x, y = (radius + offset) * math.sin(angle), (radius + offset) * math.cos(angle)
        is_right = angle < math.pi
        rotation = (math.degrees(angle) + (-90 if is_right else 90)) % 360
        labels.append(Label([text], x, y, "left" if is_right else "right", rotation))
    reach = radius + offset + longest
    return CircleLayout(radius, max(width, 2 * reach), -reach, reach, labels)
