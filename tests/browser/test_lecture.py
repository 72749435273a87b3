"""The slide deck in teaching/."""

import re

import pytest
from playwright.sync_api import expect

from teaching.build_lecture import DIRECTORY, render_lecture

DECK_PATH = DIRECTORY / "lecture.html"
FIND_OVERFLOWING_SLIDES = """slides => slides.filter(slide => {
    const body = slide.querySelector(".body");
    const [inner, outer] = [body.firstElementChild, body].map(node => node.getBoundingClientRect());
    return inner.height > outer.height || slide.scrollWidth > slide.clientWidth;
}).map(slide => slide.querySelector("h2").textContent)"""


@pytest.mark.parametrize("width, height", [(1280, 720), (1024, 768)])
def test_the_deck_lasts_an_hour_and_fits_the_screen_offline(page, width, height):
    page.set_viewport_size({"width": width, "height": height})
    page.goto(DECK_PATH.as_uri())
    slides = page.locator("section")
    assert sum(slides.evaluate_all("slides => slides.map(slide => +slide.dataset.minutes)")) == 60
    assert slides.evaluate_all(FIND_OVERFLOWING_SLIDES) == []
    image_widths = page.locator("img").evaluate_all("images => images.map(i => i.naturalWidth)")
    assert len(image_widths) == 12 and all(image_widths)
    for key in ("ArrowRight", "ArrowRight", "ArrowLeft", "n"):
        page.keyboard.press(key)
    expect(slides.nth(1).locator("aside")).to_be_in_viewport()


def test_the_committed_deck_is_a_build_of_its_template():
    def remove_computed_values(deck):
        return re.sub(r"<img[^>]*>|\d+", "", deck).split()

    expected = remove_computed_values(render_lecture(ess=200, repeats=2))
    assert remove_computed_values(DECK_PATH.read_text("utf-8")) == expected
