"""Retake the manual's pictures from a real JupyterLab: `python -m docs.scripts.take_screenshots`.

The animation's frames are screenshots with a pointer drawn on them. Their durations are fixed, so
it shows what an edit does, and not how long a refit takes.
"""

import io
import shutil
import tempfile
from pathlib import Path

from PIL import Image, ImageDraw
from playwright.sync_api import Locator, expect, sync_playwright

import mmtc_widgets as mw
from tests.browser.conftest import (
    BROWSERS,
    CHROMIUM_FLAGS,
    LAB_COMMAND,
    TIMEOUT_SECONDS,
    Lab,
    _start_server,
    choose_file_item,
    open_view,
)

ROOT = Path(__file__).parents[2]
IMAGE_DIRECTORY = ROOT / "docs/images"
SPREADSHEET_PATH = ROOT / "tutorials/simulated-trials.csv"
WINDOW_SIZE = {"width": 1366, "height": 768}
POINTER_OUTLINE = ((0, 0), (0, 19), (5, 15), (8, 22), (11, 21), (8, 14), (14, 14))
MOVE_FRAME_COUNT = 8
MOVE_MS, CLICK_MS, REFIT_MS, READING_MS = 50, 400, 300, 2800
SETTLE_MS = 600  # for the browser to draw a frame that has arrived


class Animation:
    """Screenshots of one element, and the path of a pointer over them."""

    def __init__(self, element: Locator) -> None:
        self._element = element
        self._box = element.bounding_box()
        self._pointer = (self._box["width"] * 0.4, self._box["height"] * 0.5)
        self._screenshot = Image.new("RGB", (0, 0))
        self._frames: list[tuple[Image.Image, int]] = []

    def capture_frame(self, duration_ms: int) -> None:
        """Add the element as it is now."""
        self._screenshot = Image.open(io.BytesIO(self._element.screenshot())).convert("RGB")
        self._add_frame(duration_ms)

    def move_pointer(self, target: Locator) -> None:
        """Add the frames of the pointer's move to the centre of `target`."""
        box, (start_x, start_y) = target.bounding_box(), self._pointer
        end_x = box["x"] + box["width"] / 2 - self._box["x"]
        end_y = box["y"] + box["height"] / 2 - self._box["y"]
        for index in range(1, MOVE_FRAME_COUNT + 1):
            fraction = index / MOVE_FRAME_COUNT
            self._pointer = (
                start_x + fraction * (end_x - start_x),
                start_y + fraction * (end_y - start_y),
            )
            self._add_frame(CLICK_MS if index == MOVE_FRAME_COUNT else MOVE_MS)

    def save_gif(self, path: Path) -> None:
        """Write a looping GIF. With one palette, a frame stores only what has changed."""
        images, durations = zip(*self._frames, strict=True)
        palette = images[-1].quantize(method=Image.Quantize.MAXCOVERAGE)
        first, *rest = (each.quantize(palette=palette, dither=Image.Dither.NONE) for each in images)
        first.save(path, save_all=True, append_images=rest, duration=durations, loop=0)

    def _add_frame(self, duration_ms: int) -> None:
        image, (x, y) = self._screenshot.copy(), self._pointer
        outline = [(x + dx, y + dy) for dx, dy in POINTER_OUTLINE]
        ImageDraw.Draw(image).polygon(outline, fill="black", outline="white")
        self._frames.append((image, duration_ms))


def wait_for_fit(explorer: Locator) -> None:
    """Wait until the fit has converged and has been drawn."""
    explorer.page.wait_for_timeout(SETTLE_MS)
    expect(explorer).to_contain_text("Converged")
    explorer.page.wait_for_timeout(SETTLE_MS)


def choose_option(pane: Locator, label: str, option: str) -> None:
    """Set a menu by its label."""
    pane.get_by_role("combobox", name=label, exact=True).select_option(label=option)


def capture_edits(explorer: Locator) -> None:
    """Write the animation, and the pictures of the Explorer's page."""
    study = explorer.get_by_role("switch", name="Clamp 1998", exact=True)
    study.scroll_into_view_if_needed()
    wait_for_fit(explorer)

    animation = Animation(explorer)

    def capture_refit() -> None:
        animation.capture_frame(REFIT_MS)
        wait_for_fit(explorer)
        animation.capture_frame(READING_MS)

    animation.capture_frame(READING_MS // 2)
    animation.move_pointer(study)
    study.click()
    capture_refit()
    explorer.page.screenshot(path=IMAGE_DIRECTORY / "explorer.png")
    animation.move_pointer(explorer.get_by_role("combobox", name="Model", exact=True))
    choose_option(explorer, "Model", "Borrowing model (Achana 3)")
    capture_refit()
    animation.save_gif(IMAGE_DIRECTORY / "refit.gif")


def capture_walkthrough(explorer: Locator) -> None:
    """Follow the worked analysis on screen, and write the pictures of the Open form and league."""

    def click_button(name: str) -> None:
        explorer.get_by_role("button", name=name, exact=True).click()

    choose_file_item(explorer, "Open")
    explorer.locator("input[type=file]").set_input_files(SPREADSHEET_PATH)
    directions = explorer.get_by_role("combobox", name="Better is")
    for index, direction in enumerate(["Higher", "Lower"]):
        directions.nth(index).select_option(label=direction)
        explorer.page.wait_for_timeout(SETTLE_MS)
    explorer.screenshot(path=IMAGE_DIRECTORY / "open.png")
    click_button("Use these data")
    expect(explorer.get_by_role("switch", name="Study 1", exact=True)).to_be_visible()
    wait_for_fit(explorer)
    choose_option(open_view(explorer, "League table"), "Upper triangle", "dropout")
    wait_for_fit(explorer)
    explorer.screenshot(path=IMAGE_DIRECTORY / "league.png")


def save_sensitivity_plot() -> None:
    """Write the worked analysis's forest plot."""
    network = (
        mw.read_network(SPREADSHEET_PATH, better={"response": "higher", "dropout": "lower"})
        .with_name("Three drugs", simulated=True)
        .with_labels(outcomes={"response": "Response", "dropout": "Dropout"})
    )
    fits = {
        "All trials": mw.fit(network, seed=1, ess=2000),
        "Low risk of bias": mw.fit(network.filter_studies("Risk of bias", ["low"]), seed=1),
    }
    mw.compare(fits).chart(width=820, height=260).save(IMAGE_DIRECTORY / "sensitivity.svg")


def main() -> None:
    """Write every picture."""
    save_sensitivity_plot()
    with (
        tempfile.TemporaryDirectory() as home,
        _start_server(LAB_COMMAND, Path(home)) as server,
        sync_playwright() as playwright,
    ):
        executable = next(filter(None, map(shutil.which, BROWSERS)), None)
        browser = playwright.chromium.launch(executable_path=executable, args=CHROMIUM_FLAGS)
        page = browser.new_page(viewport=WINDOW_SIZE)
        page.set_default_timeout(TIMEOUT_SECONDS * 1000)
        lab = Lab(page, server)
        mw.save(mw.Session(mw.datasets.poison(), "achana-2b"), lab.directory / "Home safety.mmtc")
        lab.open("Home safety.mmtc")
        page.evaluate("jupyterapp.shell.activateById('mmtc-library')")
        explorer = page.locator(".mmtc:visible")
        wait_for_fit(explorer)
        capture_edits(explorer)
        capture_walkthrough(explorer)


if __name__ == "__main__":
    main()
