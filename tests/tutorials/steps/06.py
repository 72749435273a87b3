from pytest import approx


def follow_list_trials(step):
    for outcome in ("RH", "RD", "DIS"):
        step.set_value("Outcome", net.labels.format_outcome(outcome))
    step.send_gesture("graph", {"action": "open", "names": ["Naltrexone", "Acamprosate"]})
    trials = [node["label"] for node in step.list_nodes("toggle")]
    assert len(trials) == 3 and all(label.endswith("arms)") for label in trials)


def follow_remove_prior_correlation(step):
    def get_odds_ratio():
        return step.result.query("treatment == 'Acamprosate' and outcome == 'RH'")["median"].item()

    step.set_value("Outcome", "Return to heavy drinking")
    assert step.get_value("Leans to") == 0.8 and get_odds_ratio() == approx(0.65, abs=0.04)
    step.set_value("Leans to", 0)
    assert_accepted("liu_alcohol", "acamprosate-odds-ratio", f"{get_odds_ratio():.2f}")
