"""Pairwise meta-analyses against brute-force quadrature, published results and the sampler."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

import mmtc_widgets as mw
from mmtc_widgets.analysis.pairwise.quadrature import integrate_densities
from mmtc_widgets.model.priors import GammaPrecision, HalfNormal, LogNormal, Rhodes, Turner

POISON = mw.datasets.poison()
SUMMARIES = ["mean", "sd", "lower", "median", "upper"]
MULTINMA = mw.Model(sd=HalfNormal(5), effects="vague", effect_sd=100, baseline_sd=100)
# A prior that keeps the posterior inside the brute-force grid.
NARROW = mw.Model(sd=HalfNormal(0.7), effect_sd=2)
EFFECTS = np.arange(-200, 201) * 0.08
# Events and size of the control arm, then of the treated arm. It has every kind of zero cell.
SPARSE_TRIALS = [(0, 20, 3, 20), (1, 15, 0, 30), (0, 40, 0, 40), (2, 12, 12, 12), (1, 50, 4, 50)]


def build_count_network(trials, size_column="n", **columns):
    rows = [
        {"study": f"S{index}", "treatment": name, "events": events, size_column: size}
        for index, trial in enumerate(trials)
        for name, events, size in (("A", *trial[:2]), ("B", *trial[2:]))
    ]
    return mw.Network.from_frame(pd.DataFrame(rows).assign(outcome="y", **columns), reference="A")


def integrate_on_grid(likelihoods, sd_prior, effect_sd):
    """Summarise the effect and the SD, from each study's likelihood at `EFFECTS`."""
    scores = np.linspace(-5, 5, 101)
    posterior = []
    for sd in np.maximum(sd_prior.from_normal(scores), 1e-6):
        # The mass of each cell, less the variance that rounding to cells adds (Sheppard).
        sd = np.sqrt(max(sd**2 - 0.08**2 / 12, 1e-12))
        edges = np.append(EFFECTS - 0.04, EFFECTS[-1] + 0.04)
        edges[[0, -1]] = -np.inf, np.inf
        kernel = np.diff(special.ndtr((edges[:, None] - EFFECTS) / sd), axis=0)
        posterior.append((likelihoods @ kernel).prod(0) * stats.norm.pdf(EFFECTS, 0, effect_sd))
    posterior = np.array(posterior) * stats.norm.pdf(scores)[:, None]
    by_effect, by_score = (posterior.sum(axis) / posterior.sum() for axis in (0, 1))
    mean = by_effect @ EFFECTS
    quantiles = np.interp([0.025, 0.5, 0.975], by_effect.cumsum(), EFFECTS + 0.04)
    tau = sd_prior.from_normal(np.interp([0.5], by_score.cumsum(), scores + 0.05))[0]
    return [mean, np.sqrt(by_effect @ (EFFECTS - mean) ** 2), *quantiles], tau


def assert_matches(row, expected, tau, tolerance=0.01):
    assert row[SUMMARIES].tolist() == pytest.approx(expected, abs=tolerance * expected[1])
    assert row["tau"] == pytest.approx(tau, rel=tolerance)


def compute_probability(margin, events, size, eta):
    if margin == "poisson":
        return stats.poisson.pmf(events, np.exp(eta) * size)
    risk = special.expit(eta) if margin == "logit" else -np.expm1(-np.exp(eta))
    return stats.binom.pmf(events, size, risk)


@pytest.mark.parametrize(
    ("margin", "trials", "prior"),
    [
        ("logit", SPARSE_TRIALS, HalfNormal(0.7)),
        ("logit", SPARSE_TRIALS[:1], HalfNormal(0.7)),
        ("logit", [(10, 100, 60, 100), (60, 100, 10, 100), (30, 90, 33, 90)], Turner()),
        ("cloglog", SPARSE_TRIALS, HalfNormal(0.7)),
        ("poisson", SPARSE_TRIALS, HalfNormal(0.7)),
    ],
)
def test_counts_match_brute_force_quadrature(margin, trials, prior):
    baseline, likelihoods = np.linspace(-45, 25, 351)[:, None], []
    for trial in trials:
        arms = trial[:2], trial[2:]
        is_averaged = [events > 0 and (events < n or margin == "poisson") for events, n in arms]
        share = np.average([0, 1], weights=is_averaged if any(is_averaged) else None)
        # Rates are per average exposure.
        unit = np.sqrt(trial[1] * trial[3]) if margin == "poisson" else 1
        joint = stats.norm.pdf(baseline, 0, 10)
        for index, (events, size) in enumerate(arms):
            eta = baseline + (index - share) * EFFECTS
            joint = joint * compute_probability(margin, events, size / unit, eta)
        likelihoods.append(joint.sum(0))
    network = build_count_network(
        trials,
        "exposure" if margin == "poisson" else "n",
        **{"time": 1} if margin == "cloglog" else {},
    )
    row = mw.fit_pairwise(network, model=NARROW.replace(sd=prior)).iloc[0]
    assert_matches(row, *integrate_on_grid(np.array(likelihoods), prior, 2 * np.sqrt(2)))
    assert (row["studies"], row["unbounded"]) == (len(trials), len(trials) == 1)


def test_contrasts_match_brute_force_quadrature_under_rhodes_s_prior():
    estimates, errors = np.array([0.2, 1.1]), np.array([0.3, 0.4])
    arms = pd.DataFrame({"study": [*"1122"], "treatment": [*"ABAB"], "outcome": "y"})
    arms.loc[[1, 3], ["difference", "se"]] = np.c_[estimates, errors]
    network = mw.Network.from_frame(arms, measure="standardised", reference="A")
    row = mw.fit_pairwise(network, model=NARROW.replace(sd=Rhodes())).iloc[0]
    likelihoods = stats.norm.pdf(estimates[:, None], EFFECTS, errors[:, None])
    assert_matches(row, *integrate_on_grid(likelihoods, Rhodes(), 2 * np.sqrt(2)), tolerance=0.02)


def test_a_fixed_effect_of_means_is_the_inverse_variance_estimate_in_any_unit():
    means, errors = np.array([[10, 14], [20, 21], [5, 11.0]]), np.array([1, 2, 1.5])
    weights, differences = 1 / (2 * errors**2), np.diff(means)[:, 0]
    expected = np.average(differences, weights=weights)
    q = weights @ (differences - expected) ** 2
    for unit in (1e-4, 1e5):
        arms = {"mean": unit * means.ravel(), "se": unit * errors.repeat(2), "outcome": "y"}
        frame = pd.DataFrame({"study": [*"112233"], "treatment": [*"AB"] * 3, **arms})
        model = mw.Model(heterogeneity="none", effect_sd=1000)
        row = mw.fit_pairwise(mw.Network.from_frame(frame, reference="A"), model=model).iloc[0]
        sd = weights.sum() ** -0.5
        assert row[SUMMARIES].tolist() == pytest.approx(
            unit * np.array([expected, sd, *stats.norm(expected, sd).ppf([0.025, 0.5, 0.975])]),
            rel=1e-3,
        )
        assert (row["tau"], row["i_squared"]) == (0, pytest.approx(max(1 - 2 / q, 0)))


def test_published_results(data_directory):
    """The figures are multinma's, for the examples of NICE's Technical Support Documents."""
    blocker = mw.read_network(data_directory / "blocker.csv")
    row = mw.fit_pairwise(blocker, model=MULTINMA).iloc[0]
    assert row[["mean", "sd"]].tolist() == pytest.approx([-0.25, 0.066], abs=0.005)
    assert row[["tau_lower", "tau_upper"]].tolist() == pytest.approx([0.01, 0.32], abs=0.01)
    row = mw.fit_pairwise(blocker, model=MULTINMA.replace(heterogeneity="none")).iloc[0]
    assert row[["mean", "sd"]].tolist() == pytest.approx([-0.26, 0.050], abs=0.005)

    row = mw.fit_pairwise(read_transfusion(data_directory), model=TRANSFUSION_MODEL).iloc[0]
    assert row[["mean", "sd"]].tolist() == pytest.approx([-0.77, 0.44], abs=0.15 * 0.44)


TRANSFUSION_MODEL = MULTINMA.replace(sd=LogNormal.on_variance(-3.93, 1.51))


def read_transfusion(data_directory):
    frame = pd.read_csv(data_directory / "examples" / "transfusion.csv").assign(outcome="death")
    frame = frame.rename(columns={"studyc": "study", "trtc": "treatment", "r": "events"})
    return mw.Network.from_frame(frame, reference="Control")


@pytest.mark.slow
def test_the_sampler_agrees_under_an_informative_prior(data_directory):
    network = read_transfusion(data_directory)
    model = TRANSFUSION_MODEL.replace(sd={"death": TRANSFUSION_MODEL.sd}).univariate()
    table = mw.fit(network, model, ess=2000, progress=False).compare_studies("Transfusion")
    direct, sampled = (row for _, row in table.iloc[-2:].iterrows())
    assert (direct["source"], sampled["source"]) == ("direct", "network")
    assert_matches(sampled, direct[SUMMARIES].tolist(), direct["tau"], tolerance=0.15)

    # Higby 1975 has 2/17 v 14/19, and Scali 1978 has 0/13 v 1/12, which gains ½ in each cell.
    studies = table.set_index("study")
    assert studies.loc["Higby 1975", "treatment_result"] == "2/17"
    assert studies.loc["Higby 1975", ["median", "sd"]].tolist() == pytest.approx(
        [np.log(2 * 5 / 15 / 14), np.sqrt(1 / 2 + 1 / 15 + 1 / 14 + 1 / 5)]
    )
    assert studies.loc["Scali 1978", "median"] == pytest.approx(np.log(0.5 * 11.5 / 13.5 / 1.5))
    assert table["weight"].sum() == pytest.approx(1)


@pytest.mark.slow
def test_the_sampler_agrees_under_rhodes_s_heavy_tailed_prior():
    arms = {"study": [*"112233"], "treatment": [*"AB"] * 3, "outcome": "y", "sd": 10, "n": 40}
    frame = pd.DataFrame(arms | {"mean": [50, 48, 50, 41, 50, 46]})
    network = mw.Network.from_frame(frame, measure="standardised", reference="A")
    model = mw.Model(sd=Rhodes("mental health", "non-pharmacological"))
    table = mw.fit(network, model, ess=2000, progress=False).compare_studies("B")
    direct, sampled = (row for _, row in table.iloc[-2:].iterrows())
    assert_matches(sampled, direct[SUMMARIES].tolist(), direct["tau"], tolerance=0.15)
    assert "are doubtful" in " ".join(table.notes)


@pytest.mark.parametrize("model", ["default", "achana-2b"])
def test_a_third_arm_changes_no_comparison_of_the_other_two(model):
    network = build_count_network([(3, 20, 8, 20), (5, 30, 9, 30)])
    third_arm = pd.DataFrame([{"study": "S0", "treatment": "C", "events": 0, "n": 20}])
    frame = pd.concat([network.to_frame(), third_arm.assign(outcome="y")])
    table = mw.fit_pairwise(mw.Network.from_frame(frame, reference="A"), model=model)
    assert table[["treatment", "comparator", "studies"]].to_numpy().tolist() == [
        ["B", "A", 2],
        ["C", "A", 1],
        ["C", "B", 1],
    ]
    assert table.iloc[0].equals(mw.fit_pairwise(network, model=model).iloc[0])


def test_multi_arm_contrasts_give_the_same_rows_as_their_arms():
    names = {"study": "1", "treatment": [*"ABC"], "outcome": "y"}
    arms = pd.DataFrame(names | {"mean": [1, 3, 7], "se": [0.3, 0.4, 1.2]})
    errors = [0.3, np.hypot(0.3, 0.4), np.hypot(0.3, 1.2)]
    contrasts = pd.DataFrame(names | {"difference": [np.nan, 2, 6], "se": errors})
    model = mw.Model(heterogeneity="none", effect_sd=1000)
    for frame in (arms, contrasts):
        table = mw.fit_pairwise(mw.Network.from_frame(frame, reference="A"), model=model)
        assert table["mean"].tolist() == pytest.approx([2, 6, 4], rel=1e-5)
        assert table["sd"].tolist() == pytest.approx([*errors[1:], np.hypot(0.4, 1.2)], rel=1e-5)


def test_studies_without_events_estimate_nothing():
    table = mw.fit_pairwise(build_count_network([(0, 20, 0, 20), (0, 50, 0, 10)]))
    assert table[["basis", "studies"]].iloc[0].tolist() == ["none", 2]
    assert table[[*SUMMARIES, "tau", "i_squared"]].isna().all(axis=None)
    assert "Not estimable" in table.notes[0]


def test_the_table_follows_outcomes_switches_and_each_outcome_s_prior():
    network = POISON.switch_off("Posner 2004", outcome="medicines")
    model = mw.Model(sd={"medicines": 0.25, "pcc_number": 1.5})
    table = mw.fit_pairwise(network, ["pcc_number", "medicines"], model=model)
    assert table.groupby("outcome", sort=False)["tau"].unique().map(list).to_dict() == {
        "pcc_number": [1.5],
        "medicines": [0.25],
    }
    removed = POISON.remove_result("Posner 2004", "medicines")
    expected = mw.fit_pairwise(removed, "medicines", model=model)
    assert table.query("outcome == 'medicines'")["mean"].tolist() == expected["mean"].tolist()
    ratios = table.to_ratios()
    assert ratios["median"].tolist() == pytest.approx(np.exp(table["median"]))
    assert ratios["tau"].equals(table["tau"])
    assert table.chart().data["points"]
    with pytest.raises(ValueError, match="medicines"):
        mw.fit_pairwise(network, "medicine")


ARMS = st.sampled_from([1, 2, 30, 100_000]).flatmap(
    lambda n: st.tuples(st.sampled_from([0, 1, n // 2, n - 1, n]), st.just(n))
)


@pytest.mark.slow
@settings(max_examples=25)
@given(
    st.lists(st.tuples(ARMS, ARMS).map(lambda arms: arms[0] + arms[1]), min_size=1, max_size=3),
    st.sampled_from([mw.Model(), mw.Model(heterogeneity="none"), mw.Model(sd=GammaPrecision())]),
    st.sampled_from([("n", {}), ("n", {"time": 2}), ("exposure", {})]),
)
def test_swapping_the_treatments_mirrors_the_effect(trials, model, layout):
    network = build_count_network(trials, layout[0], **layout[1])
    forward, backward = (
        mw.fit_pairwise(each, model=model).iloc[0]
        for each in (network, network.with_reference("B"))
    )
    assert forward["basis"] == backward["basis"]
    if forward["basis"] != "none":
        assert forward["lower"] < forward["median"] < forward["upper"]
        mirrored = -backward[["mean", "upper", "median", "lower"]]
        assert forward[["mean", "lower", "median", "upper"]].tolist() == pytest.approx(
            mirrored.tolist(), abs=0.01 * forward["sd"]
        )


@given(st.floats(-300, 300), st.floats(1e-3, 1e3), st.floats(0.5, 500))
def test_quadrature_recovers_from_a_poor_first_grid(location, scale, shape):
    def compute_log_density(x, _):  # of the logarithm of a gamma variable
        standardized = np.minimum((x - location) / scale, 300)
        return shape * standardized - np.exp(standardized)

    low, high = np.array([[-1.0], [1.0]]) * scale + location - 100 * scale
    log_integral = integrate_densities(compute_log_density, low, high, 15)
    assert log_integral[0] == pytest.approx(np.log(scale) + special.gammaln(shape), abs=1e-3)
