"""The report fits the printed page, even with long labels."""

import mmtc_widgets as mw

# The area within the report's margins, in CSS pixels: A4 is the narrower paper, Letter the shorter.
PRINTED_SIZE = {"width": 680, "height": 935}
FIND_OVERFLOW = """({width, height}) => [
  ...[...document.querySelectorAll("table, figure svg")]
    .filter((each) => each.getBoundingClientRect().right > width + 1),
  ...[...document.querySelectorAll("th, td")]
    .filter((each) => each.scrollWidth > each.clientWidth + 1),
  ...[...document.querySelectorAll("figure, .short")]
    .filter((each) => each.getBoundingClientRect().height > height),
].map((each) => each.textContent.slice(0, 80))"""


def test_nothing_is_wider_or_taller_than_a_page(browser_context, tmp_path):
    network = mw.datasets.poison()
    labels = {
        name: f"Multidisciplinary {network.labels.format_treatment(name)} by community nurses"
        for name in network.treatments
    }
    fit = mw.fit(network.with_labels(treatments=labels), "achana-2b", progress=False)
    fit.report(tmp_path / "report.html", sensitivity={"The same again": fit})
    with browser_context.new_page() as page:
        page.set_viewport_size(PRINTED_SIZE)
        page.emulate_media(media="print")
        page.goto((tmp_path / "report.html").as_uri())
        assert page.evaluate("document.fonts.load('12px Arimo').then((fonts) => fonts.length)")
        assert page.evaluate(FIND_OVERFLOW, PRINTED_SIZE) == []
        captions = page.locator("caption, figcaption").all_inner_texts()
        assert len(captions) > 30 and all(each.startswith(("Table", "Figure")) for each in captions)
        assert page.locator("details:visible").count() == 0
        assert page.pdf(format="A4").startswith(b"%PDF")
