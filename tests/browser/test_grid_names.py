"""Long study names in the grid, under JupyterLab's own stylesheets."""

from playwright.sync_api import expect

NETWORK_CODE = """
import mmtc_widgets as mw
rows = [
    f"International Collaborative Insomnia Trial Group {year},{arm},10,50"
    for year in range(2000, 2004) for arm in "AB"
]
network = mw.read_network("\\n".join(["study,treatment,events,n", *rows]))
"""


def test_study_names_are_shortened_to_distinct_text_that_fits(lab):
    output = lab.run(NETWORK_CODE, "mw.widgets.StudyGrid(network)")
    output.locator(".mmtc-grid").evaluate("grid => { grid.style.width = '220px' }")
    names = output.locator(".mmtc-grid-row > :first-child")
    expect(names.first).to_contain_text("…")
    assert len(set(names.all_inner_texts())) == 4
    assert names.evaluate_all("names => names.every(n => n.scrollWidth <= n.clientWidth)")
