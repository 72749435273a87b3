"""The example files of other programs, read and fitted."""

import numpy as np
import pytest

import mmtc_widgets as mw

# Studies, treatments and outcomes in each program's own example.
FILES = {
    "berkey1998_bivariate.csv": (5, 2, 2),
    "gemtc_parkinson_data_re.csv": (7, 5, 1),
    "gemtc_smoking_data_ab.csv": (24, 4, 1),
    "linde2015_five_outcomes_wide.csv": (66, 9, 5),
    "metainsight_binary_long.csv": (12, 7, 1),
    "metainsight_binary_wide.csv": (12, 7, 1),
    "metainsight_continuous_long.csv": (45, 4, 1),
    "metainsight_continuous_wide.csv": (45, 4, 1),
    "multinma_parkinsons.csv": (7, 5, 1),
    "multinma_smoking.csv": (24, 4, 1),
    "netmeta_senn2013_pairwise.csv": (26, 10, 1),
    "netmeta_smoking_wide.csv": (24, 4, 1),
    "winbugs_tsd2_blocker.txt": (22, 2, 1),
    "winbugs_tsd2_parkinsons_arm.txt": (7, 5, 1),
}


@pytest.fixture(scope="module")
def read_layout(data_directory):
    return lambda name, **options: mw.read_network(data_directory / "layouts" / name, **options)


@pytest.mark.parametrize("name", FILES)
@pytest.mark.slow
def test_every_file_loads_and_fits_with_no_options(read_layout, name):
    network = read_layout(name)
    assert (len(network.studies), len(network.treatments), len(network.outcomes)) == FILES[name]
    # The copula on five outcomes is slow to compile, and the inference tests cover it.
    fit = mw.fit(network, "achana-2a" if "linde" in name else None, seed=1)
    effects = fit.effects().query("basis != 'none'")
    assert fit.posterior.diagnostics.converged
    assert len(effects) >= len(network.treatments) - 1 and np.isfinite(effects["mean"]).all()


def fit_effects(network, model=None, names=None):
    table = mw.fit(network, model, seed=2).effects()
    table["treatment"] = table["treatment"].replace(names or {})
    return table.set_index("treatment").sort_index()[["mean", "sd"]]


def assert_agree(first, second):
    # Two fits of effective size 400 differ with an SD of 0.07 posterior SDs.
    assert ((first["mean"] - second["mean"]).abs() < 0.25 * first["sd"]).all()
    assert second["sd"].to_numpy() == pytest.approx(first["sd"].to_numpy(), rel=0.2)


@pytest.mark.parametrize("kind", ["binary", "continuous"])
def test_long_and_wide_hold_the_same_trials(read_layout, kind):
    long, wide = (read_layout(f"metainsight_{kind}_{shape}.csv") for shape in ("long", "wide"))
    assert [study.results for study in long.records] == [study.results for study in wide.records]


@pytest.mark.slow
def test_smoking_agrees_between_layouts_and_under_renaming_and_reordering(read_layout):
    letters = {"B": "Self-help", "C": "Individual counselling", "D": "Group counselling"}
    expected = fit_effects(read_layout("multinma_smoking.csv"))
    wide = read_layout("netmeta_smoking_wide.csv")
    assert_agree(expected, fit_effects(wide, names=letters))
    shuffled = mw.read_network(wide.to_frame().sample(frac=1, random_state=0))
    assert_agree(expected, fit_effects(shuffled, names=letters))


@pytest.mark.parametrize(
    "name",
    ["multinma_parkinsons.csv", "winbugs_tsd2_parkinsons_arm.txt", "gemtc_parkinson_data_re.csv"],
)
@pytest.mark.slow
def test_parkinsons_matches_multinma(read_layout, name):
    """Fixed effects against treatment 1, from multinma 0.8's tests (NICE DSU TSD 2)."""
    model = mw.Model.preset("default").replace(likelihood="normal", heterogeneity="none")
    effects = mw.fit(read_layout(name), model, seed=1, ess=4000).effects().sort_values("treatment")
    assert effects["mean"].tolist() == pytest.approx([-1.81, -0.47, -0.52, -0.82], abs=0.04)
    assert effects["sd"].tolist() == pytest.approx([0.33, 0.49, 0.48, 0.52], abs=0.025)


@pytest.mark.slow
def test_a_change_of_unit_and_origin_changes_no_conclusion(read_layout):
    network = read_layout("multinma_parkinsons.csv")
    other = network.to_frame().assign(
        mean=lambda f: 5000 + 1000 * f["mean"], se=lambda f: 1000 * f["se"]
    )
    assert_agree(fit_effects(network), fit_effects(mw.read_network(other)) / 1000)


@pytest.mark.slow
def test_the_sign_of_netmetas_contrasts_and_its_codes(read_layout):
    network = read_layout("netmeta_senn2013_pairwise.csv", reference="plac")
    assert network.study("DeFronzo1995").get_result("metf", "outcome").difference == -1.9
    assert fit_effects(network).loc["metf", "mean"] < -0.8


@pytest.mark.slow
def test_mirrored_zero_cell_trials_give_reciprocal_effects():
    def fit_trials(first, second):
        rows = [f"{i},{t},{r},40" for i in range(3) for t, r in (("A", first), ("B", second))]
        rows += ["9,A,5,40", "9,B,5,40"]
        return fit_effects(mw.read_network("\n".join(["study,treatment,r,n", *rows])))

    one, other = fit_trials(0, 6), fit_trials(6, 0)
    assert one["mean"].item() > 1
    assert_agree(one, other.assign(mean=-other["mean"]))
