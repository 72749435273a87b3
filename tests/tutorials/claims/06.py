from pytest import approx

assert not net.simulated
assert all(each.diagnostics.converged for each in (univariate, *fits.values()))
verdicts, ours = agreement.verdict, agreement.ours
assert list(verdicts.filter(like="Table 1")) == ["agrees"] * 5
egger = agreement.filter(like="Egger", axis=0)
assert list(egger.ours) == approx(list(egger.paper.astype(float)), abs=0.001)
assert verdicts["Theta: lower"] == "agrees" and verdicts["Theta: mean"] != "differs"
assert ours["Theta: upper"] > 9
assert ours["Best on all outcomes: Naltrexone+Acamprosate"] == approx(0.21, abs=0.04)
assert ours["Best on all outcomes: Naltrexone"] < 0.05

table_3 = agreement.filter(like="Table 3", axis=0)
ratios = (table_3.ours / table_3.paper.astype(float)).filter(regex="(RH|RD|DIS)$")
assert len(ratios) == 36 and ratios.between(0.5, 2).all()
assert (variances.drop("DIC").diff(axis=1).iloc[:, 2:] < 0).all().all()
dic = table_3.filter(like="DIC", axis=0)
assert (dic.ours - dic.paper.astype(float)).between(100, 170).all()
assert dic.ours.iloc[0] < dic.ours.iloc[2] < dic.ours.iloc[3]
assert joint.dic()["deviance"] == approx(890, abs=12)

assert joint.micm().df.sum() == 0 and designs.p.min() > 0.05


def get_odds_ratios(result):
    return result.effects(scale="ratio").set_index(["outcome", "treatment"])


assert get_odds_ratios(univariate)["median"]["RH", "Acamprosate"] == approx(0.86, abs=0.03)
assert get_odds_ratios(joint)["median"]["RH", "Acamprosate"] == approx(0.65, abs=0.03)
assert list(get_odds_ratios(joint)["median"]["DIS"].iloc[:2]) == approx([0.74, 0.81], abs=0.03)
assert (conclusions.query("outcome == 'RD'").ours == "lower").all()
assert get_answer("liu_alcohol", "acamprosate-odds-ratio") == approx(0.8, abs=0.06)
assert get_odds_ratios(omega.fit).upper["RH", "Acamprosate"] > 1

assert set(by_theta["value"]) == {-0.2, 0.001, 0.2, 4}
swept = by_theta.groupby(["outcome", "treatment"])
width = swept.upper.mean() - swept.lower.mean()
assert (swept["median"].max() - swept["median"].min() < width / 4).all()
assert_accepted("liu_alcohol", "classical-test", "0.11")

assert len(orderings) == 12 and orderings.index[0] == ordering
assert orderings.correlation.iloc[0] == approx(0.97, abs=0.015)
assert orderings.gap_percent.iloc[0] == approx(8, abs=1.5)
assert orderings.correlation.iloc[1] < 0.65
assert orderings.query("as_labelled").correlation.item() == approx(-0.2, abs=0.05)
assert int(orderings.notes[-1].split()[-1].rstrip(".")) <= 10
assert liu_orderings.SELECTION_NOTE in reordered.head(9).notes
distances = (reordered.ours - reordered.paper.astype(float)).abs().head(9)
assert all("Naltrexone+Acamprosate" in label for label in distances.nlargest(2).index)

assert pairwise.diagnostics.converged and len(pairwise.network.studies) == 46
largest = gaps.filter(regex="Variance.*(DIS|RD)$", axis=0)
assert list(largest.paper) == approx([0.3, 0.3], abs=0.005)
assert list(largest.whole) == approx([0.37, 0.37], abs=0.02) and (largest.pairs > 0.4).all()
assert gaps.pairs["DIC"] - gaps.whole["DIC"] == approx(80, abs=15)
assert gaps.pairs["Best on all outcomes: Naltrexone+Acamprosate"] == approx(0.35, abs=0.04)
assert gaps.pairs["Best on all outcomes: Naltrexone"] < 0.05
