from pytest import approx


def get_lab_odds_ratios(step, treatment):
    rows = step.result.query("outcome == 'Outcome 2' and treatment == @treatment")
    return rows.set_index("fit")["median"]


def follow_add_selection(step):
    step.set_value("Selection model", "true mechanism")
    odds_ratios = get_lab_odds_ratios(step, "Treatment 2")
    assert 1 < odds_ratios["selection"] < 0.95 * odds_ratios["multivariate"]


def follow_assume_wrong_rule(step):
    step.set_value("Selection model", "assume MCAR")
    odds_ratios = get_lab_odds_ratios(step, "Treatment 3")
    assert odds_ratios["selection"] == approx(odds_ratios["multivariate"], rel=0.04)
    step.set_value("Selection model", "assume Direction")
    odds_ratios = get_lab_odds_ratios(step, "Treatment 3")
    assert odds_ratios["selection"] < 0.95 * odds_ratios["multivariate"]
    step.set_value("Selection model", "estimated")
    assert "which are estimated" in step.text


def follow_drag_ratio(step):
    def get_odds_ratios():
        return step.result.set_index(["outcome", "treatment"])["median"]

    step.set_value("Outcome", "Return to heavy drinking")
    ordinary = get_odds_ratios()
    assert ordinary["RH", "Acamprosate"] == approx(0.75, abs=0.03)
    step.set_value("Reporting odds ratio", 3)
    assert_accepted(
        "selection", "acamprosate-odds-ratio", f"{get_odds_ratios()['RH', 'Acamprosate']:.2f}"
    )
    step.set_value("Reporting odds ratio", 10)
    changes = (get_odds_ratios() / ordinary - 1).groupby("outcome").mean()
    assert changes.idxmax() == "RH" and changes["RH"] > 0.1 and abs(changes["DIS"]) < 0.04
    assert "a ratio of 100" in step.text
