"""Reads what a chart shows from its spec and its rows."""

import json
from xml.etree import ElementTree


def iterate_dicts(value):
    """Yield every dictionary in a JSON value."""
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from iterate_dicts(item)


def list_legend_labels(spec):
    """Return the entries of the first legend."""
    channel = next(each for each in iterate_dicts(spec) if "scale" in each and each.get("legend"))
    return channel["legend"].get("values", channel["scale"]["domain"])


def list_x_domains(spec):
    """Return the domain of each distinct x scale."""
    channels = [each["encoding"].get("x", {}) for each in iterate_dicts(spec) if "encoding" in each]
    return list(dict.fromkeys(tuple(x["scale"]["domain"]) for x in channels if "scale" in x))


def list_row_labels(chart):
    """Return the labels of a `RowChart`'s rows, unwrapped."""
    return [row["label"].replace("\n", " ") for row in chart.data["cells"] if row["column"] == -1]


def get_shown_spec(driver, index=0):
    """Return the spec of a chart that a `Driver` shows."""
    drawing = driver.panel.draw()
    node = [each for each in drawing.list_nodes() if each["type"] == "chart"][index]
    return json.loads(drawing.parts[node["spec"]])


def list_svg_texts(svg):
    """Return each text of an SVG, with its lines joined."""
    texts = ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")
    return [" ".join(" ".join(each.itertext()).split()) for each in texts]
