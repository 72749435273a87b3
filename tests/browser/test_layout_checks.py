"""The detectors of test_every_view.py fire on planted faults, and see what JupyterLab shows."""

from contextlib import suppress

import pytest

import mmtc_widgets as mw
from mmtc_widgets.session.document import serialize_state
from tests.browser.conftest import wait_for_convergence
from tests.browser.screen.explorer_page import open_explorer
from tests.browser.screen.plain_page import Display, find_faults, install_checks
from tests.helpers import wait_until

PLANT_SCRIPT = """code => {
    const body = document.querySelector(".mmtc-pane:last-child > .mmtc-body");
    const svg = body.querySelector(".mmtc-chart svg");
    const add = html => body.insertAdjacentHTML("afterbegin", html);
    const addToChart = html => svg.insertAdjacentHTML("beforeend", html);
    const addCanvas = (...texts) => {
        add('<div><canvas width="200" height="40"></canvas></div>');
        const context = body.querySelector("canvas").getContext("2d");
        context.clearRect(0, 0, 200, 40);
        for (const [text, x] of texts) context.fillText(text, x, 20);
    };
    const original = new Set(body.querySelectorAll("*"));
    eval(code);
    return [...body.querySelectorAll("*")].filter(element => !original.has(element));
}"""
ONE_LINE = "white-space: nowrap; overflow: hidden"
ELLIPSIS = f"{ONE_LINE}; text-overflow: ellipsis"
# Each has the expected kind, a part of the expected detail, and the code that plants it.
FAULTS = [
    ("clipped", "Planted", f"add('<p style=\"width: 30px; {ONE_LINE}\">Planted</p>')"),
    ("clipped", "Planted", f"add('<p style=\"height: 6px; {ONE_LINE}\">Planted</p>')"),
    ("clipped", "Planted", f"add('<p style=\"width: 80px; {ELLIPSIS}\">Planted long status</p>')"),
    ("clipped", "Planted", "add('<select style=\"width: 110px\"><option>Planted long option')"),
    ("clipped", "12", "add('<input type=number value=123456789 style=\"width: 50px\">')"),
    ("clipped", "Planted", "addToChart('<text x=-20 y=9>Planted</text>')"),
    ("clipped", "Planted", "addToChart('<text x=0 y=9>Planted ti…</text>')"),
    ("clipped", "Planted", "addCanvas(['Planted', 190])"),
    ("overlap", "Planted", "add('<p>Planted<span style=\"margin-left: -20px\">twice</span></p>')"),
    ("overlap", "Planted", "addToChart('<text y=20>Planted</text><text x=9 y=24>twice</text>')"),
    ("overlap", "Planted", "addCanvas(['Planted', 10], ['twice', 20])"),
    ("overlap", "Planted", "add('<p>Planted<input style=\"margin-left: -20px\"></p>')"),
    ("look-alike", "Nansel", "addToChart('<text y=20>Nansel 20…</text>')"),
    ("look-alike", "Nansel", f"add('<p style=\"width: 70px; {ELLIPSIS}\">Nansel 2002</p>')"),
    ("small-text", "text of", "addToChart('<text y=20 font-size=7>Planted</text>')"),
    ("sideways-scroll", "mmtc-body", "add('<p style=\"width: 2000px\">Planted</p>')"),
    ("out-of-view", "first result", "add('<p style=\"height: 900px\">Planted</p>')"),
    (
        "out-of-view",
        "Planted",
        "body.insertAdjacentHTML('beforeend', '<button style=\"margin-top: 900px\">Planted')",
    ),
    (
        "out-of-view",
        "legend",
        "addToChart('<g class=role-legend><rect y=900 width=9 height=9 /></g>')",
    ),
    ("out-of-view", "outside the window", "add('<style>.mmtc { height: 2000px }</style>')"),
    ("python-name", "`", "add('<p>Set `within` first.</p>')"),
    ("python-name", "pcc_number", "addToChart('<text y=20>pcc_number</text>')"),
    ("python-name", "Uniform(", "add('<p data-help=\"Uniform(low=0, high=2)\">Prior</p>')"),
    ("python-name", "['E',", "add(`<p>Choose from ['E', 'UC'].</p>`)"),
    ("python-name", "E+FE", "addToChart('<text y=20>E+FE v UC</text>')"),
    ("python-name", "nan", "add('<p>The mean is nan.</p>')"),
    ("error", "Planted", "add('<p class=mmtc-note data-tone=error>Planted</p>')"),
    ("axe", "button-name", "add('<button style=\"height: 30px\"></button>')"),
    ("axe", "color-contrast", "add('<p style=\"color: #ccc\">Planted</p>')"),
]
READ_LAYOUT_SCRIPT = """() => [...document.querySelectorAll(
    ".mmtc, .mmtc-toolbar > button, .mmtc-pane, .mmtc-tabs button, .mmtc-chart svg, .mmtc select"
)].map(element => {
    const { x, y, width, height } = element.getBoundingClientRect();
    const { font, color, backgroundColor } = getComputedStyle(element);
    return [element.tagName, [x, y, width, height].map(Math.round), font, color, backgroundColor];
})"""


@pytest.fixture(scope="module")
def explorer_page(plain_page, fit_store):
    with fit_store.replace_sampler(), open_explorer(plain_page, mw.datasets.poison()) as page:
        yield page


@pytest.mark.parametrize(("kind", "detail", "code"), FAULTS)
def test_a_planted_fault_is_found(explorer_page, kind, detail, code):
    explorer_page.plain_page.set_display(Display(1366, 768, "light"))
    before = explorer_page.find_faults(with_axe=kind == "axe")
    planted = explorer_page.plain_page.page.evaluate_handle(PLANT_SCRIPT, code)
    new_findings = set(explorer_page.find_faults(with_axe=kind == "axe")) - set(before)
    planted.evaluate("elements => elements.forEach(element => element.remove())")
    assert any(each.kind == kind and detail in each.detail for each in new_findings), new_findings


def expect_layout(page, expected):
    with suppress(AssertionError):  # the assertion below shows the difference
        wait_until(lambda: page.evaluate(READ_LAYOUT_SCRIPT) == expected, timeout=30, interval=0.5)
    for actual, each in zip(page.evaluate(READ_LAYOUT_SCRIPT), expected, strict=True):
        assert actual == each


def test_the_plain_page_matches_jupyterlab(lab, explorer_page):
    plain_page, explorer = explorer_page.plain_page, explorer_page.explorer
    (lab.directory / "poison.mmtc").write_text(serialize_state(explorer.session.state))
    install_checks(lab.page)
    lab.open("poison.mmtc")
    wait_for_convergence(lab.page)
    for display in Display(1366, 768, "light"), Display(1024, 768, "dark"):
        plain_page.set_display(display)
        lab.page.set_viewport_size({"width": display.width, "height": display.height})
        lab.set_theme(display.theme.capitalize())
        expect_layout(lab.page, plain_page.page.evaluate(READ_LAYOUT_SCRIPT))
        assert find_faults(lab.page, explorer.network, with_axe=True) == []
