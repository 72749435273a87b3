import math
import re

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import locate_button, locate_control

FINAL_SENTENCE = "Where results are hidden, univariate estimates"


def test_hiding_results_moves_the_forest(lab):
    widget = lab.run(
        "import mmtc_widgets as mw", "panel = mw.widgets.Missingness(model='achana-2b'); panel"
    )
    expect(widget).to_contain_text("Nothing is hidden.")
    locate_control(widget, "Hiding.kind").get_by_text("MNAR").click()
    expect(widget).to_contain_text("15 of 50 hidden")
    initially_hidden = lab.evaluate("panel.mechanism.hidden(panel.network)")
    locate_control(widget, "Hiding.share").locator("input[type=range]").fill("60")
    expect(widget).to_contain_text("30 of 50 hidden")
    hidden = lab.evaluate("panel.mechanism.hidden(panel.network)")
    assert all(result in hidden for result in initially_hidden)
    expect(widget.locator('.mmtc-grid [data-state="h"]').first).to_be_visible()
    expect(widget).to_contain_text(FINAL_SENTENCE)

    # Each point of the forest is that of a fresh fit, within Monte Carlo error.
    expected_rows = lab.evaluate(
        "mw.hide_and_fit(panel.network, panel.mechanism, 'achana-2b')"
        ".pipe(lambda table: table.to_ratios().assign(sd=table['sd'])).to_dict('records')"
    )
    locate_control(widget, "Bias.table").locator("input").check()
    rows = widget.locator(".mmtc-table tbody tr:has(td)")
    expect(rows).to_have_count(12)
    header = widget.locator(".mmtc-table thead th").all_inner_texts()
    # The three fits of each effect are shown together.
    effect_count = len(expected_rows) // 3
    expected_rows = [
        row for index in range(effect_count) for row in expected_rows[index::effect_count]
    ]
    for row, expected in zip(rows.all(), expected_rows, strict=True):
        shown = dict(zip(header, row.locator("td").all_inner_texts(), strict=True))
        assert shown["Fit"] == expected["fit"]
        median = float(shown["Odds ratio (95% CrI)"].split()[0])
        assert abs(math.log(median / expected["median"])) < 0.3 * expected["sd"]
        assert float(shown["Truth"]) == pytest.approx(expected["truth"], abs=0.005)
    assert "Evidence" not in header
    widget.get_by_role("button", name="More columns").click()
    expect(widget.get_by_role("columnheader", name="Evidence")).to_be_visible()
    locate_control(widget, "Bias.table").locator("input").uncheck()

    locate_control(widget, "Hiding.seed").locator("input").fill("Ada")
    lab.page.keyboard.press("Enter")
    locate_control(widget, "Hiding.share").locator("input[type=range]").fill("100")
    expect(widget).to_contain_text("Hiding leaves 2 of 2 effects not estimable.")
    assert lab.evaluate("repr(panel.mechanism)") == "Mechanism('mnar', share=1.0, seed='Ada')"


def test_the_simulation_fills_in_and_can_be_cancelled(lab):
    widget = lab.run("import mmtc_widgets as mw", "panel = mw.widgets.RepeatedSimulation(); panel")
    locate_control(widget, "RepeatedSimulation.more").click()
    locate_control(widget, "RepeatedSimulation.repeats").locator("input").fill("2000")
    lab.page.keyboard.press("Enter")
    locate_button(widget, "Simulate").click()
    expect(widget).to_contain_text(re.compile(r"\d+ of 6000 simulated data sets"))
    expect(widget).to_contain_text("Fast engine")
    widget.get_by_role("button", name="Cancel").click()
    expect(widget).to_contain_text("Cancelled before the end.")

    locate_control(widget, "RepeatedSimulation.repeats").locator("input").fill("12")
    lab.page.keyboard.press("Enter")
    expect(widget).not_to_contain_text("Cancelled")
    locate_button(widget, "Simulate").click()
    expect(widget).to_contain_text("36 simulated data sets: 0 fits failed")
    locate_control(widget, "RepeatedSimulation.view").get_by_text("Joint ranking").click()
    expected = lab.evaluate(
        "mw.simulate(mw.Simulator.liu(0.8), repeats=12, progress=False)"
        ".ranking_table().iloc[7].tolist()"
    )
    expect(widget.locator("tbody tr").nth(7).locator("td")).to_have_text(expected)
    assert lab.evaluate("'jax' in __import__('sys').modules") is False
