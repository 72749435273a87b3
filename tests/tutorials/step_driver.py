"""Follows a tutorial's "Try it" step on the widget below it, by the labels that a student reads.

`test_notebooks.py` imports this module in the notebook's kernel.
"""

import json
import re

from mmtc_widgets.tutorial import show_question
from mmtc_widgets.widgets.display import draw_when_finished
from mmtc_widgets.widgets.frame import Event
from mmtc_widgets.widgets.panel import Panel
from mmtc_widgets.widgets.status import draw_with_status
from tests.helpers import wait_until
from tests.tutorials.course import STEP_PREFIX

JOB_TIMEOUT_SECONDS = 600
_TEXT_FIELDS = ("text", "label", "series")


def assert_accepted(question_set, key, entry):
    """Assert that an exercise accepts what a student reads from the screen or the solution."""
    feedback = show_question(question_set, key).check(entry)
    assert feedback.startswith("✓"), f"{key}, {entry}: {feedback}"


def get_answer(question_set, key):
    return show_question(question_set, key).answer()


def follow_step(panel, instructions, follow):
    """Run a function of `steps/`, if the step has one, and check the step's labels."""
    step = StepDriver(panel, instructions)
    if follow:
        follow(step)
    step.check_labels()


def _list_options(node):
    """Return a control's options. Find a view repeats those of the other menus, so it has none."""
    return () if node.get("style") == "search" else node.get("options", ())


class StepDriver:
    """Operates only the controls that the step names in bold, and records every label shown.

    Each action waits for the fits that it starts, unless it is given `wait=False`.
    """

    def __init__(self, panel, instructions):
        assert isinstance(panel, Panel), f"The cell below this step is no widget: {instructions}"
        self.panel, self.instructions = panel, instructions
        self.named_labels = set(
            re.findall(r"\*\*(.+?)\*\*", instructions.removeprefix(STEP_PREFIX))
        )
        self.shown_labels = set()
        self._draw_panel()

    @property
    def text(self):
        """The headings, paragraphs, notes and status, one per line."""
        return "\n".join(node["text"] for node in self.drawing.list_nodes() if "text" in node)

    @property
    def chart_text(self):
        """The text marks, tooltips, row labels and series of all charts, one per line."""
        rows = (row for chart in self.list_chart_data() for rows in chart.values() for row in rows)
        texts = (str(row[key]) for row in rows for key in _TEXT_FIELDS if key in row)
        return "\n".join(" ".join(text.split()) for text in texts)

    @property
    def result(self):
        """The last result on screen, which is the right-hand one."""
        return self.drawing.results[-1].result

    def list_nodes(self, node_type):
        return [node for node in self.drawing.list_nodes() if node["type"] == node_type]

    def list_chart_data(self):
        return [
            {name: json.loads(rows) for name, rows in node["data"].items()}
            for node in self.list_nodes("chart")
        ]

    def get_view_props(self, view):
        return json.loads(self.drawing.parts[self._find_view(view)["props"]])

    def get_value(self, label):
        """Return a control's value, or the label of a select's option."""
        node = self._find_control(label)
        return node["options"][node["value"]] if node["type"] == "select" else node["value"]

    def click_control(self, label, *, wait=True):
        """Click a button, a checkbox or a collapsible heading, or choose a tab or an option."""
        self._require_named(label)
        (node,) = (
            node
            for node in self.drawing.list_nodes()
            if (node["type"] in ("button", "toggle", "fold") and node["label"] == label)
            or label in _list_options(node)
        )
        assert not node.get("disabled"), f"{label} is disabled."
        if node["type"] == "choices":
            states = zip(node["options"], node["value"], strict=True)
            value = [option for option, is_on in states if is_on != (option == label)]
        else:
            value = label if "options" in node else not node.get("value")
        self._send_event(node, value, wait)

    def set_value(self, label, value, *, wait=True):
        """Set a menu, a slider or a text box."""
        self._require_named(label)
        node = self._find_control(label)
        if node["type"] == "slider":
            assert node["low"] <= value <= node["high"], f"{label} cannot be dragged to {value}."
            assert f"{value:,g}" in self.instructions, f"The step does not give the value {value}."
        self._send_event(node, value, wait)

    def send_gesture(self, view, value, *, wait=True):
        """Send what a TypeScript view, "grid" or "graph", sends for a click or a drag."""
        self._send_event(self._find_view(view), value, wait)

    def check_labels(self):
        """Assert that every bold label of the step has been on screen."""
        missing = self.named_labels - self.shown_labels
        assert not missing, f"{missing} not among {sorted(self.shown_labels)}: {self.instructions}"

    def _require_named(self, label):
        assert label in self.named_labels, f"The step does not name {label}: {self.instructions}"

    def _find_control(self, label):
        """Return the last control with a label: the plot's Outcome, rather than the graph's."""
        *_, node = (node for node in self.drawing.list_nodes() if node.get("label") == label)
        return node

    def _find_view(self, view):
        (node,) = (node for node in self.list_nodes("view") if node["view"] == view)
        return node

    def _send_event(self, node, value, wait):
        _, handle_event = self.drawing.handlers[node["id"]]
        handle_event(Event(value))
        self.panel.session.end_gesture()
        for panel in self.panel.find_linked_panels():
            panel.refresh()
            for job in list(panel.jobs.values()):
                wait_until(lambda job=job: not job.running, timeout=JOB_TIMEOUT_SECONDS)
        self._draw_panel(wait)

    def _draw_panel(self, wait=True):
        if wait:
            draw_when_finished(self.panel)
        self.drawing = draw_with_status(self.panel, self.panel.session.snapshot, self.panel.size)
        self.shown_labels.update(self.chart_text.splitlines())
        for node in self.drawing.list_nodes():
            assert node.get("tone") != "error", node["text"]
            self.shown_labels |= {node.get("label", ""), *_list_options(node)}
            if node["type"] in ("status", "heading"):
                self.shown_labels.add(node["text"].partition(" · ")[0])
            elif node["type"] == "table":
                self.shown_labels.update(node["columns"])
            elif node.get("view") == "grid":
                self.shown_labels.update(row[0] for row in self.get_view_props("grid")["rows"])
            elif node.get("view") == "graph":
                nodes = self.get_view_props("graph")["nodes"]
                self.shown_labels.update(each["label"] for each in nodes)
