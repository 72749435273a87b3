from pathlib import Path

from pytest import approx


def get_effects(result, scale="ratio"):
    return result.effects(scale=scale).set_index(["treatment", "outcome"])


assert len(mw.inspect_data(typed).problems) == 2
assert fit.diagnostics.converged
estimates = get_effects(fit)
assert estimates.lower["Drug A", "response"] > 1 and estimates.lower["Drug B", "response"] > 1
assert estimates["median"]["Drug B", "dropout"] == approx(2, abs=0.25)
assert fit.dic().residual_deviance == approx(fit.dic().points, rel=0.1)

drugs = "treatment != 'Placebo'"
assert fit.weighted_ranks().query(drugs).treatment.iloc[-1] == "Drug B"
assert fit.weighted_ranks({"response": 1, "dropout": 0}).treatment.iloc[0] == "Drug B"

drug_c_response = ("Drug C", "response")
assert estimates["median"][drug_c_response] == approx(1.3, abs=0.1)
assert get_answer("your_own_data", "low-risk-trials") == approx(1.9, abs=0.15)
changes = (
    get_effects(scenarios["Low risk of bias"], "log")["median"] - get_effects(fit, "log")["median"]
)
assert changes.abs().idxmax() == drug_c_response
assert low_risk.to_frame().query("treatment == 'Drug C'").study.nunique() == 2

large_arms = {"Placebo": {"response": (3500, 10000)}, "Drug C": {"response": (4500, 10000)}}
larger = mw.fit(net.add_study("New trial", large_arms, imagined=True), ess=1000)
assert (
    get_effects(larger, "log").sd[drug_c_response]
    > 0.85 * get_effects(imagined, "log").sd[drug_c_response]
)

assert "Simulated data" in Path("my-report.html").read_text(encoding="utf-8")
assert mw.load("my-analysis.mmtc").network == net
