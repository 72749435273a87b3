univariate, multivariate, selection = biases["bias"]
assert univariate > multivariate > abs(selection)
assert abs(selection) < 2 * biases["bias_se"].iloc[2]
assert_accepted("selection", "bias-change", "0.15")
assert_accepted("selection", "acamprosate-odds-ratio", "0.85")

assert len(trials.studies) == 41
suspect_counts = dict(zip(trials.outcomes, trials.reporting.is_suspect.sum(0), strict=True))
assert suspect_counts == {"RH": 28, "RD": 7, "DIS": 3}
tipping = panel.jobs["tipping"].result
robust = tipping.query("outcome == 'RD' or (outcome == 'RH' and treatment == 'Naltrexone')")
assert (robust["conclusion"] == "better").all() and (robust["tipping_ratio"] > 100).all()
change = adjusted.effects(outcome="RH")["median"] - panel.fit.effects(outcome="RH")["median"]
assert change.abs().max() < 0.06
assert len(trials.add_study("study-42", {"Placebo": 60, "Naltrexone": 60}).reporting.studies) == 42
