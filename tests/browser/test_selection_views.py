from playwright.sync_api import expect

SETUP = """
import mmtc_widgets as mw
net = mw.datasets.liu_simulated()
net = net.without_results(mw.Mechanism("mnar", 0.1).hidden(net))
"""


def test_the_slider_moves_the_forest_and_the_grid_marks_a_result(lab):
    widget = lab.run(
        SETUP,
        "panel = mw.widgets.Linked(net, 'achana-2b', controls='StudyGrid', show='SelectionModel')\n"
        "panel",
    )
    expect(widget).to_contain_text("5 unreported results are suspect")
    widget.locator('[data-id="SelectionModel.ratio"] input[type=range]').fill("4")
    expect(widget).to_contain_text("has 4 times the odds of being reported")
    expect(widget).to_contain_text("a ratio of 100")
    widget.locator('.mmtc-grid [data-state="-"]').first.click()
    expect(widget.locator('.mmtc-grid [data-state="n"]')).to_have_count(1)
    expect(widget).to_contain_text("4 unreported results are suspect")
    assert lab.evaluate("int(panel.network.reporting.is_suspect.sum())") == 4
