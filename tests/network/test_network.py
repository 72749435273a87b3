"""The Network's switches, edits and notices."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import mmtc_widgets as mw
from mmtc_widgets import DataError, Network


@pytest.fixture(scope="module")
def net():
    return mw.datasets.poison()


def has_same_evidence(first, second):
    def tabulate_rows(e):
        keys = zip(e.study, e.treatment, e.outcome, strict=True)
        names = [(e.studies[i], e.treatments[k], e.outcomes[m]) for i, k, m in keys]
        return dict(zip(names, zip(e.y.round(10), e.variance.round(10), strict=True), strict=True))

    return tabulate_rows(first.evidence()) == tabulate_rows(second.evidence())


def test_poison_is_achanas_table_1(net):
    assert (len(net.studies), len(net.treatments), len(net.outcomes)) == (22, 9, 3)
    assert net.reference == net.treatments[0] == "UC"
    assert net.better == dict.fromkeys(net.outcomes, "higher")
    assert list(net.to_frame().columns) == ["study", "treatment", "outcome", "events", "n"]
    assert net.study("Kelly N 2003").get_result("UC", "pcc_number")[2:4] == (45.56, 136.68)


@pytest.mark.parametrize(
    "switch",
    [
        {"study": "Babul 2007"},
        {"treatment": "E+FE"},
        {"study": ["Nansel 2002", "Nansel 2008"], "outcome": "medicines"},
        {"outcome": "pcc_number"},
    ],
)
def test_switching_off_equals_leaving_out_and_is_reversible(net, switch):
    off = net.switch_off(**switch)
    assert off != net and not has_same_evidence(off, net)
    assert has_same_evidence(off, Network.from_frame(off.to_frame()))
    assert off.evidence().treatments == net.treatments
    assert off.switch_on(**switch) == off.all_on() == net
    assert hash(off.all_on()) == hash(net)


@pytest.mark.slow
def test_a_network_pickled_in_another_process_has_the_same_hash(net):
    code = (
        "import pickle, sys, mmtc_widgets as mw; n = mw.datasets.poison(); hash(n); "
        "sys.stdout.buffer.write(pickle.dumps(n))"
    )
    other = pickle.loads(subprocess.check_output([sys.executable, "-c", code]))
    assert other in {net}


def test_a_network_is_built_from_nothing():
    built = (
        Network()
        .add_study(None, {"Placebo": {"death": (12, 100)}, "Aspirin": {"death": (8, 100)}})
        .add_treatment("Heparin")
        .add_outcome("pain", measure="mean_difference", better="lower")
        .add_study("Second", ["Placebo", "Heparin"], imagined=True, columns={"year": 2030})
        .set_result("Second", "Placebo", "pain", mean=5, sd=2, n=16)
        .set_result("Second", "Heparin", "pain", mean=4, se=0.25)
    )
    assert built.studies == ("Study 1", "Second") and built.imagined == ("Second",)
    assert built.reference == "Placebo" and built.column("year") == {
        "Study 1": None,
        "Second": 2030,
    }
    assert built.evidence().variance[2:] == pytest.approx([0.25, 0.0625])
    assert Network.from_frame(built.to_frame(), better=built.better) == built
    assert mw.read_network(built.to_frame().to_csv(index=False), better=built.better) == built


def test_renaming_keeps_switches_and_numbers(net):
    off = net.switch_off("Clamp 1998").switch_off(treatment="FE")
    off = off.switch_off("Woolf 1992", outcome="pcc_number")
    renamed = (
        off.rename_study("Clamp 1998", "x")
        .rename_study("Woolf 1992", "y")
        .rename_treatment("FE", "NA")
        .rename_treatment("UC", "uc")
        .rename_outcome("pcc_number", "phone")
    )
    assert renamed.reference == "uc" and renamed.better["phone"] == "higher"
    np.testing.assert_array_equal(renamed.evidence().y, off.evidence().y)


def test_merging_pools_arms_and_drops_studies_of_only_those(net):
    merged = net.merge_treatments(["E+FE", "E+FE+HSI", "FE"], "equipment")
    assert merged.study("Babul 2007").get_result("equipment", "medicines")[2:4] == (331, 336)
    assert set(net.studies) - set(merged.studies) == {"Dershewitz 1979"}


def test_merged_means_are_those_of_the_pooled_participants():
    rng = np.random.default_rng(0)
    samples = {"A": rng.normal(0, 1, 9), "B": rng.normal(2, 3, 14), "C": rng.normal(1, 1, 5)}
    arms = {
        t: {"y": {"mean": x.mean(), "sd": x.std(ddof=1), "n": len(x)}} for t, x in samples.items()
    }
    result = (
        Network().add_study("s", arms).merge_treatments(["B", "C"]).study("s").get_result("B", "y")
    )
    both = np.r_[samples["B"], samples["C"]]
    assert (result.n, result.mean, result.sd) == pytest.approx((19, both.mean(), both.std(ddof=1)))


@pytest.mark.parametrize(
    "edit",
    [
        lambda n: n.remove_treatment("A"),
        lambda n: n.switch_off(treatment="A"),
        lambda n: Network.from_frame(n.switch_off(treatment="A").to_frame()),
        lambda n: n.remove_result("s", "y", "A"),
        lambda n: n.remove_arm("s", "C"),
        lambda n: n.merge_treatments(["A", "B"]),
        lambda n: n.merge_treatments(["B", "C"]),
    ],
)
def test_edits_of_contrasts_agree_with_the_same_edits_of_arms(edit):
    means = {"A": (1.0, 0.3), "B": (2.0, 0.4), "C": (4.0, 1.2)}
    arms = {t: {"y": {"mean": mean, "se": se}} for t, (mean, se) in means.items()}
    contrasts = {
        t: {"y": {"difference": m - 1, "se": np.hypot(se, 0.3)}} for t, (m, se) in means.items()
    }
    contrasts["A"] = {"y": {"se": 0.3}}
    first, second = (edit(Network().add_study("s", x)).evidence() for x in (arms, contrasts))
    assert second.y == pytest.approx(first.y) and len(first.y) == 2
    assert second.variance.sum() == pytest.approx(first.variance.sum())


def test_removing_the_reference_picks_another(net):
    rest = net.remove_treatment("UC")
    assert rest.reference in rest.treatments and "UC" not in rest.treatments
    assert rest.study("Babul 2007").arms == ("E+FE", "E+FE+HSI")
    assert len(rest.studies) == 5


def test_notices_say_what_is_no_longer_estimable(net):
    assert "“Usual care”, is switched off" in net.switch_off(treatment="UC").notices[0]
    assert "“Equipment”" in net.switch_off("Dershewitz 1979").notices[0]
    assert "Nothing is estimable" in net.switch_off(net.studies).notices[0]
    assert "Nothing is estimable on “new”" in net.add_outcome("new").notices[-1]
    single_arm = net.remove_result("Gielen 2007", "medicines", "E")
    expected = "Set aside: only one arm reports “Safe storage of medicines” in “Gielen 2007”."
    assert single_arm.notices[0] == expected
    assert len(single_arm.evidence().y) == len(net.evidence().y) - 2


def test_filtering_switches_studies_off(net):
    dated = net.set_column("year", {study: int(study[-4:]) for study in net.studies[1:]})
    kept = dated.filter_studies("year", low=2007, high=2008).evidence().studies
    assert kept == ("Nansel 2008", "Babul 2007", "Swart 2008")
    assert dated.filter_studies("year", [2011, None]).evidence().studies == (
        "Gielen 2007",
        "Phelan 2011",
    )
    assert dated.remove_column("year") == net


def test_truth_follows_renames_and_is_dropped_by_a_merge(net):
    truth = {"medicines": {"UC": 0.0, "E": 0.5, "FE": 1.0}}
    known = Network.from_frame(net.to_frame(), simulated=True, truth=truth)
    edited = known.rename_treatment("E", "Ed").rename_outcome("medicines", "m")
    assert Network.from_dict(edited.to_dict()).truth == {"m": {"UC": 0, "Ed": 0.5, "FE": 1}}
    assert known.merge_treatments(["E", "FE"]).truth == {"medicines": {"UC": 0}}


def test_extend_joins_reports_of_one_study_on_different_outcomes(net):
    first, second = net.select_outcomes("medicines"), net.select_outcomes(net.outcomes[1:])
    assert has_same_evidence(first.extend(second), net)
    first, second = (n.set_column("year", {"Clamp 1998": y}) for n, y in ((first, 1), (second, 2)))
    with pytest.raises(DataError, match="“Clamp 1998” exists already"):
        first.extend(second)


def test_hidden_results_follow_renames_and_are_saved(net):
    hidden = net.hide_results([("Clamp 1998", "medicines")])
    renamed = hidden.rename_study("Clamp 1998", "x").rename_outcome("medicines", "m")
    assert Network.from_dict(renamed.to_dict()).has_hidden_results


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda n: n.switch_off("Gielen 2070"), "Did you mean “Gielen 2007”"),
        (lambda n: n.switch_off(), "Name a study"),
        (lambda n: n.switch_off("Gielen 2007", treatment="E"), "Name a study"),
        (lambda n: n.with_reference("uc"), "Did you mean “UC”"),
        (lambda n: n.with_better("more"), "“higher” or “lower”"),
        (lambda n: n.with_better({"medicine": "lower"}), "no outcome “medicine”"),
        (lambda n: n.with_measure("medicines", "standardised"), "holds counts"),
        (lambda n: n.set_result("Gielen 2007", "E", "medicines", events=250), "Gielen.*above n"),
        (lambda n: n.set_result("Gielen 2007", "E", "medicines", events=-1), "negative"),
        (lambda n: n.set_result("Gielen 2007", "E", "medicines", events=None), "events is missing"),
        (lambda n: n.set_result("Gielen 2007", "E", "medicines", n=float("nan")), "finite"),
        (lambda n: n.set_result("Gielen 2007", "E", "medicines", n="9"), "must be a number"),
        (lambda n: n.set_result("Gielen 2007", "E", "medicines", event=1), "mean “events”"),
        (lambda n: n.set_result("Gielen 2007", "E", "pcc_number", events=1), "n is missing"),
        (lambda n: n.set_result("Gielen 2007", "FE", "medicines", n=9), "no arm"),
        (lambda n: n.add_study("gielen  2007", ["UC", "E"]), "exists already"),
        (lambda n: n.add_study("new", ["UC"]), "single arm"),
        (lambda n: n.add_study("new", ["UC", "UC"]), "twice"),
        (lambda n: n.add_study("new", ["UC", "e"]), "“E” exists already"),
        (lambda n: n.add_study(" ", ["UC", "E"]), "no name"),
        (lambda n: n.add_arm("Gielen 2007", "E"), "already"),
        (lambda n: n.remove_arm("Gielen 2007", "E"), "single arm"),
        (lambda n: n.rename_treatment("E", "FE"), "merge"),
        (lambda n: n.set_column("n", {}), "exists already"),
        (lambda n: n.set_correlation("Gielen 2007", "medicines", "pcc_number", 1), "-1 and 1"),
        (lambda n: n.extend(n), "22 problems"),
        (lambda n: Network.from_frame(pd.DataFrame({"study": []})), "no column “treatment”"),
    ],
)
def test_a_bad_edit_is_refused_with_its_cause(net, edit, message):
    with pytest.raises(DataError, match=message):
        edit(net)
