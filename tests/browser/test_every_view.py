"""Every view is readable on three networks, at three sizes and in both themes.

A view's Table and other modes are checked on one display for each network. With
MMTC_TEST_EXHAUSTIVE=1 they are checked on every display, which takes several times as long.

Scenes with findings are saved in test-results/every_view. With MMTC_TEST_SCREENSHOTS=1 all are,
and are tiled into contact sheets.
"""

import os
import re
from collections import defaultdict
from functools import partial
from unittest import mock

import pytest

from mmtc_widgets.analysis.model_fit import leave_one_out
from mmtc_widgets.widgets.explorer_pages import PAGES
from mmtc_widgets.widgets.panels import selection
from mmtc_widgets.widgets.registry import PANELS, RESULT_VIEWS
from tests.browser.conftest import SCREENSHOT_DIRECTORY
from tests.browser.screen.contact_sheet import save_contact_sheets
from tests.browser.screen.explorer_page import open_explorer
from tests.browser.screen.fits import FitStore
from tests.browser.screen.networks import NETWORKS
from tests.browser.screen.plain_page import SIZES, THEMES, Display, format_findings
from tests.browser.screen.scenes import PREPARATIONS, enter_mode, list_modes

OUTPUT_DIRECTORY = SCREENSHOT_DIRECTORY / "every_view"
SAVES_ALL_SCREENSHOTS = bool(os.environ.get("MMTC_TEST_SCREENSHOTS"))
IS_EXHAUSTIVE = bool(os.environ.get("MMTC_TEST_EXHAUSTIVE"))
RESULTS_PANE = ".mmtc-pane:last-child"
# The other pane shows one of these, which have no chart and so cost little to draw.
PLAIN_VIEWS = ["EffectPriors", "ModelComparison"]
# The first screen is checked whole, and Export offers the result that is open.
VIEWS_BESIDE_FOREST_PLOT = ["NetworkView", "Export"]
# Their results are the same whatever network is open, so they are computed for one.
DATA_INDEPENDENT_VIEWS = ["RepeatedSimulation"]
ALL_DISPLAYS = [Display(*size, theme) for size in SIZES for theme in THEMES]
SMALL, MEDIUM, LARGE = (Display(*size, THEMES[index % 2]) for index, size in enumerate(SIZES))
# A theme changes colours and no geometry, so these three show every layout and both themes.
EACH_SIZE = [SMALL, MEDIUM, LARGE]
# Where each network is checked by axe-core, which is slow, and in the views' further modes.
MAIN_DISPLAYS = {"poison": SMALL, "linde": MEDIUM, "large": SMALL, "empty": SMALL}
# Only poison is below this limit. On the others the selection model's refits wait for a click.
MAX_AUTOMATIC_STUDY_COUNT = 30


def order_displays(displays, last_display):
    """Return `displays` in an order that ends at `last_display` and renders as little as possible.

    A change of both size and theme would build each chart twice.
    """
    ordered, remaining = [], list(displays)
    while remaining:
        following = ordered[0] if ordered else last_display
        remaining.sort(
            key=lambda each: (each.width != following.width, each.theme != following.theme)
        )
        ordered.insert(0, remaining.pop(0))
    return ordered


class SceneChecker:
    """Collects the findings of one test's scenes, and saves screenshots."""

    def __init__(self, network_name, screenshot_paths):
        self.lines = []
        self._network_name = network_name
        self._screenshot_paths = screenshot_paths
        self._findings = set()

    def check_scene(self, page, name, displays=None, *, scope=".mmtc", with_axe=True):
        """Check what is on screen on each of `displays`, by default the network's main one."""
        main_display = MAIN_DISPLAYS[self._network_name]
        displays = displays or (ALL_DISPLAYS if IS_EXHAUSTIVE else [main_display])
        for display in order_displays(displays, main_display):
            page.plain_page.set_display(display)
            needs_axe = IS_EXHAUSTIVE or (with_axe and display == main_display)
            findings = set(page.find_faults(scope=scope, with_axe=needs_axe))
            new_findings = findings - self._findings
            self._findings |= findings
            self.lines += [f"{name}, {display}: {line}" for line in format_findings(new_findings)]
            if new_findings or (SAVES_ALL_SCREENSHOTS and display in EACH_SIZE):
                directory = OUTPUT_DIRECTORY / f"{self._network_name}-{display}"
                path = directory / f"{re.sub(r'\W+', '-', name)}.png"
                page.take_screenshot(path)
                self._screenshot_paths[directory].append(path)


@pytest.fixture(scope="module")
def screenshot_paths():
    paths = defaultdict(list)
    yield paths
    for directory, each in paths.items():
        save_contact_sheets(each, directory)


@pytest.fixture(scope="module", params=["poison", "linde", "large"])
def network_name(request):
    return request.param


@pytest.fixture(scope="module")
def example_network(network_name):
    with (
        FitStore().replace_sampler(),
        mock.patch.object(leave_one_out, "_MAX_REFITTED_STUDY_COUNT", 0),
        mock.patch.object(selection, "_MAX_AUTOMATIC_STUDY_COUNT", MAX_AUTOMATIC_STUDY_COUNT),
    ):
        yield NETWORKS[network_name]()


@pytest.fixture
def scene_checker(network_name, screenshot_paths):
    return SceneChecker(network_name, screenshot_paths)


@pytest.mark.parametrize("view", PANELS)
def test_a_view_is_readable(plain_page, network_name, example_network, scene_checker, view):
    is_result, is_poison = view in RESULT_VIEWS, network_name == "poison"
    check_scene = partial(scene_checker.check_scene, scope=RESULTS_PANE if is_result else ".mmtc")
    other_views = [] if view in VIEWS_BESIDE_FOREST_PLOT else PLAIN_VIEWS
    is_prepared = view in PREPARATIONS and (view not in DATA_INDEPENDENT_VIEWS or is_poison)
    main_display = MAIN_DISPLAYS[network_name]
    display = main_display if is_prepared else order_displays(ALL_DISPLAYS, main_display)[0]
    with open_explorer(
        plain_page, example_network, views=[*other_views, view], display=display
    ) as page:
        if is_prepared:
            check_scene(page, f"{view} as opened", with_axe=False)
            PREPARATIONS[view](page)
        check_scene(page, view, ALL_DISPLAYS)
        for mode in list_modes(page, view, folds_only=not is_result):
            with enter_mode(page, view, mode):
                check_scene(page, f"{view} {mode.name}", with_axe=is_poison)
    assert not scene_checker.lines, "\n".join(scene_checker.lines)


@pytest.mark.parametrize("network_name", ["poison"], indirect=True)
def test_the_menus_and_their_pages_are_readable(plain_page, example_network, scene_checker):
    with open_explorer(plain_page, example_network) as page:
        buttons = plain_page.page.locator("[popovertarget]:visible")
        for display in EACH_SIZE:
            plain_page.set_display(display)
            assert buttons.count() >= 3  # File, Find a view and More
            for index, button in enumerate(buttons.all()):
                button.press("Enter")
                scene_checker.check_scene(
                    page, f"Menu {index + 1}", [display], scope=":popover-open"
                )
                plain_page.page.keyboard.press("Escape")
        page.set_control(page.find_control("Results only"))
        scene_checker.check_scene(page, "Results only", EACH_SIZE)
        for title in PAGES:
            page.set_control(page.find_control("Explorer.file"), title)
            scene_checker.check_scene(page, title)
    assert not scene_checker.lines, "\n".join(scene_checker.lines)


def test_the_present_mode_is_readable(plain_page, example_network, scene_checker):
    with open_explorer(plain_page, example_network) as page:
        for display in EACH_SIZE:
            plain_page.set_display(display)
            plain_page.page.locator(".mmtc-present").press("Enter")
            plain_page.page.locator("[data-presenting]").wait_for()
            scene_checker.check_scene(page, "Present", [display])
            plain_page.page.locator(".mmtc-present").press("Enter")
            plain_page.page.locator("[data-presenting]").wait_for(state="detached")
    assert not scene_checker.lines, "\n".join(scene_checker.lines)


def test_every_view_of_an_empty_network_is_readable(plain_page, screenshot_paths):
    scene_checker = SceneChecker("empty", screenshot_paths)
    with open_explorer(plain_page, NETWORKS["empty"]()) as page:
        for view in PANELS:
            page.open_view(view)
            scene_checker.check_scene(page, view, with_axe=view == "Effects")
    assert not scene_checker.lines, "\n".join(scene_checker.lines)
