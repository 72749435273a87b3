import re

from pytest import approx


def get_row(step, outcome):
    return step.result.query("treatment == 'E+FE+HSI' and outcome == @outcome")


def follow_read_forest_plot(step):
    step.set_value("Outcome", "Poison centre number")
    assert 24 < get_row(step, "pcc_number")["median"].item() < 38
    assert all(node["help"] for node in step.list_nodes("button"))


def follow_switch_off_study(step):
    step.send_gesture("grid", ["Hendrickson 2002"])
    assert get_row(step, "pcc_number").basis.item() == "none"
    assert "not estimable" in step.chart_text and "before the edit" in step.chart_text
    step.set_value("Outcome", "Safe storage of other products")
    sentence = step.text.splitlines()[-1]
    assert "+ inspection on “Safe storage of other products” moved most" in sentence
    assert_accepted("tour", "without-hendrickson", sentence.split()[-1].rstrip("."))


def follow_change_model(step):
    step.set_value("Outcome", "Poison centre number")
    step.click_control("Borrowing model (Achana 3)")
    assert step.result["median"].notna().all() and "borrowed" in step.chart_text
    step.click_control("Pin")
    step.click_control("Joint model (Achana 2b)")
    assert sorted(get_row(step, "pcc_number").basis) == ["borrowed", "none"]


def follow_undo_and_reset(step):
    step.send_gesture("graph", {"action": "connect", "names": ["E", "FE"]}, wait=False)
    assert "1 imagined trial" in step.text
    step.click_control("Undo", wait=False)
    assert not explorer.network.imagined
    step.click_control("Reset")
    assert (explorer.network, explorer.model.name) == (net, "achana-2b")
    assert len(get_row(step, "pcc_number")) == 2
    for label in ("What if?", "Pinned fits", "Remove", "Which works?"):
        step.click_control(label)
    assert len(get_row(step, "pcc_number")) == 1


def follow_read_ranks(step):
    def read_bar():
        (bar,) = (row for row in step.list_chart_data()[0]["bars"] if row["row"] == "E+FE")
        return re.search(r"\d+%", bar["text"])[0]

    sucra = read_bar()
    assert step.get_value("Show") == "SUCRA" and int(sucra[:-1]) == approx(80, abs=4)
    step.click_control("Probability best")
    assert int(read_bar()[:-1]) == approx(35, abs=4)
    assert_accepted("tour", "chance-of-being-best", read_bar())
    assert mw.tutorial.show_question("tour", "chance-of-being-best").check(sucra).startswith("✗")
