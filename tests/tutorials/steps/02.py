from pytest import approx


def get_row(step, treatment):
    return step.result.set_index("treatment").loc[treatment]


def follow_switch_off_posner(step):
    step.set_value("Against", "Education")
    mixed = get_row(step, "E+FE")
    step.send_gesture("grid", ["Posner 2004"])
    assert (mixed.basis, get_row(step, "E+FE").basis) == ("mixed", "indirect")
    assert get_row(step, "E+FE")["median"] < mixed["median"]


def follow_raise_sigma(step):
    before = get_row(step, "E")
    assert step.get_value("SD: value") == 0
    step.set_value("SD: value", 1)
    after = get_row(step, "E")
    assert after["median"] < before["median"] and after.lower < 1 < before.lower
    assert after["median"] == approx(2, abs=0.25)
    step.click_control("New study")
    assert "Thin lines" in step.text


def follow_compare_years(step):
    assert step.get_value("Column") == "year"
    years = step.result.groupby("comparison")["value"]
    assert years.max()["E+FE v UC"] + 10 <= years.min().drop("E+FE v UC").min()


def follow_hide_conflict(step):
    assert step.get_value("SD: value") == 0 and step.result.p.max() < 0.01
    step.set_value("SD: value", 1.1)
    assert step.result.p.min() > 0.05
    assert "Education + equipment v Education, p = " in step.chart_text
