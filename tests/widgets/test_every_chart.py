"""Every chart of every registered panel encodes data on real scales, and keeps labels as text."""

import json
import re
from unittest import mock

import pytest

import mmtc_widgets as mw
from mmtc_widgets.analysis.model_fit import leave_one_out
from mmtc_widgets.charts.base import Chart
from mmtc_widgets.widgets.panels import selection
from mmtc_widgets.widgets.registry import PANELS, RESULT_VIEWS
from tests.browser.screen.explorer_page import open_explorer
from tests.browser.screen.fits import FitStore
from tests.browser.screen.scenes import PREPARATIONS, list_modes
from tests.chart_support import iterate_dicts

pytestmark = pytest.mark.slow

MARKER = "Zq"  # in every label
# The properties whose strings Vega takes literally.
LITERAL_PATHS = [
    ("scale", "domain"),
    ("axis", "title"),
    ("axis", "values"),
    ("legend", "title"),
    ("legend", "values"),
    ("title", "text"),
    ("title", "subtitle"),
]


@pytest.fixture(scope="module")
def labelled_network():
    poison = mw.datasets.poison()
    treatments = {name: f"{MARKER}'{name}\\" for name in poison.treatments}
    outcomes = {name: f'{MARKER}.{name}["' for name in poison.outcomes}
    with (
        FitStore().replace_sampler(),
        mock.patch.object(leave_one_out, "_MAX_REFITTED_STUDY_COUNT", 0),
        mock.patch.object(selection, "_MAX_AUTOMATIC_STUDY_COUNT", 0),
    ):
        yield poison.with_labels(treatments=treatments, outcomes=outcomes)


@pytest.fixture(scope="module")
def validated_marks():
    return set()


def list_charts(page):
    drawing = page.explorer.widget.drawing
    return [
        Chart(
            json.loads(drawing.parts[node["spec"]]),
            {name: json.loads(rows) for name, rows in node["data"].items()},
        )
        for node in drawing.list_nodes()
        if node["type"] == "chart"
    ]


def iterate_marks(spec, dataset=None, encoding=frozendict()):
    """Yield the dataset and the encoding of each layer of a view."""
    dataset = spec.get("data", {}).get("name", dataset)
    encoding = {**encoding, **spec.get("encoding", {})}
    if "mark" in spec:
        yield dataset, encoding
    for layer in spec.get("layer", ()):
        yield from iterate_marks(layer, dataset, encoding)


def iterate_views(spec, dataset=None):
    """Yield the layers of each view that has its own scales."""
    dataset = spec.get("data", {}).get("name", dataset)
    if "mark" in spec or "layer" in spec:
        yield list(iterate_marks(spec, dataset))
    for key in ("vconcat", "hconcat", "concat"):
        for child in spec.get(key, ()):
            yield from iterate_views(child, dataset)
    if "spec" in spec:
        yield from iterate_views(spec["spec"], dataset)


def find_position_faults(chart):
    """Yield a message for each position that is not data on a scale with an axis."""
    labelled_channels = set()
    for layers in iterate_views(chart.spec):
        for channel in ("x", "y"):
            fields = [
                (name, each[channel]) for name, each in layers if "field" in each.get(channel, {})
            ]
            if any(each.get("axis", {}) is not None for _, each in fields):
                labelled_channels.add(channel)
            elif any(each.get("type") == "quantitative" for _, each in fields):
                yield f"{channel} is quantitative and has no axis"
            for dataset, each in fields:
                rows = chart.data[dataset]
                if each.get("scale", {}) is None:
                    yield f"{channel} of {dataset} has no scale"
                elif rows and not any(each["field"] in row for row in rows):
                    yield f"no row of {dataset} has the field {each['field']}"
    if not labelled_channels:
        yield "the chart has no axis"


def find_unsafe_labels(value, path=()):
    """Yield the path of each label that Vega would read as an expression or a field."""
    if isinstance(value, str) and MARKER in value:
        if path[-2:] not in LITERAL_PATHS and path != ("description",):
            yield f"a label is in {'.'.join(path)}"
    elif isinstance(value, list):
        for item in value:
            yield from find_unsafe_labels(item, path)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from find_unsafe_labels(item, (*path, key))


@pytest.mark.parametrize("view", PANELS)
def test_each_chart_encodes_data_on_real_scales(labelled_network, validated_marks, view):
    is_result = view in RESULT_VIEWS
    with open_explorer(
        mock.Mock(widget_size=None), labelled_network, views=["Outcomes", view]
    ) as page:
        if prepare := PREPARATIONS.get("Components" if view == "Additivity" else view):
            prepare(page)
        charts = list_charts(page)
        for mode in list_modes(page, view, folds_only=not is_result):
            if mode.name != "Table":
                page.set_control(mode.control, mode.value)
                charts += list_charts(page)
                with mock.patch.object(page.explorer.session, "notify"):  # saves a rendering
                    page.set_control(mode.control, mode.initial_value)
    assert charts
    for chart in charts:
        assert not [*find_position_faults(chart), *find_unsafe_labels(chart.spec)]
        # Altair validates slowly, so it sees only charts with a mark that it has not seen.
        marks = frozenset(str(e["mark"]) for e in iterate_dicts(chart.spec) if "mark" in e)
        marks = frozenset(re.sub(r"[\d.]+", "", mark) for mark in marks)
        if not marks <= validated_marks:
            validated_marks |= marks
            assert chart.to_altair().datasets == chart.data


def test_pixel_positions_and_labels_in_expressions_are_found():
    encoding = {
        "x": {"field": "x", "type": "quantitative", "scale": {"domain": [0, 1]}, "axis": None},
        "y": {"field": "y", "type": "quantitative", "scale": None, "title": MARKER},
    }
    chart = Chart({"data": {"name": "a"}, "mark": "point", "encoding": encoding}, {"a": []})
    assert list(find_position_faults(chart)) == [
        "x is quantitative and has no axis",
        "y of a has no scale",
    ]
    assert list(find_unsafe_labels(chart.spec)) == ["a label is in encoding.y.title"]
