"""The controls for empirical priors, priors by outcome or pair, and a comparison's forest plot."""

import pytest

import mmtc_widgets as mw
from mmtc_widgets.analysis.sensitivity.settings import replace_setting
from mmtc_widgets.model.prior_text import parse_prior
from mmtc_widgets.model.priors import LKJ, Fixed, HalfNormal, Rhodes, Turner, Uniform
from mmtc_widgets.widgets.testing import Driver
from tests.chart_support import list_row_labels

POISON = mw.datasets.poison()
FIRST, SECOND, THIRD = POISON.outcomes


def create_driver(controls, model=None):
    session = mw.Session(POISON, model, background=False)
    return Driver(mw.widgets.Linked(session, controls=controls, show="CopulaCloud"), sample=False)


def test_two_menus_choose_turner_s_prior():
    driver = create_driver("sd")
    driver.use("sd-prior", "Turner's (odds ratios)")
    assert driver.panel.model.sd == Turner()
    driver.use("sd-outcome_type", "Adverse events")
    driver.use("sd-comparison_type", "Drug vs. drug")
    assert driver.panel.model.sd == Turner("adverse events", "pharmacological vs. pharmacological")
    assert "an SD of 0.35 (95%: 0.074 to 1.6)" in driver.text  # exp((-2.1 ± 1.96 × 1.58) / 2)
    driver.use("sd-comparison_type", "Any")
    assert driver.panel.model.sd == Turner()


def test_rhodes_s_prior_is_refused_for_odds_ratios():
    driver = create_driver("sd")
    driver.use("sd-prior", "Rhodes's (standardised differences)")
    assert "derived for standardised mean differences" in driver.panel.session.snapshot.message
    assert driver.panel.model.name == "default"


def test_one_outcome_gets_its_own_prior_and_gives_it_back(tmp_path):
    driver = create_driver("sd", "achana-2b")
    driver.use("sd-outcome", POISON.labels.format_outcome(SECOND))
    driver.use("sd-high", 1)
    driver.use("sd-outcome", POISON.labels.format_outcome(FIRST))
    driver.use("sd-prior", "Turner's (odds ratios)")
    model = driver.panel.model
    assert list(map(model.get_sd_prior, POISON.outcomes)) == [
        Turner(),
        Uniform(0, 1),
        Uniform(0, 2),
    ]
    driver.panel.session.pin("own priors")
    mw.save(driver.panel.session, tmp_path / "priors.mmtc")
    loaded = mw.load(tmp_path / "priors.mmtc")
    assert loaded.model == loaded.state.pins[0].scenario.model == model
    for outcome in (FIRST, SECOND):
        driver.use("sd-outcome", POISON.labels.format_outcome(outcome))
        driver.use("sd-reset")
    assert driver.panel.model.name == "achana-2b"


def test_dragging_one_pair_leaves_the_others_estimated():
    driver = create_driver("pairs")
    driver.use("by-pair", True)
    driver.use("within-2", 0.6)
    assert driver.panel.model == mw.Model(strength={(SECOND, THIRD): 0.6, ...: LKJ(2)})
    labels = [slider["label"] for slider in driver.nodes("slider")]
    assert [label.endswith("(estimated)") for label in labels] == [True, True, False]
    driver.use("within-2-reset")
    assert driver.panel.model.strength.get(SECOND, THIRD) == LKJ(2)
    driver.use("by-pair", False)
    assert driver.panel.model.name == "default"


def test_the_sweep_panel_offers_the_settings_of_the_chosen_outcome_or_pair():
    driver = Driver(mw.widgets.Sweep(mw.Session(POISON, background=False)), sample=False)
    for scope, expected in {
        f"{SECOND} and {THIRD}": ["Within-study correlation"],
        FIRST: ["Prior scale of between-study SD", "Fixed between-study SD"],
    }.items():
        driver.use("pair", scope)
        assert driver.nodes("select")[1]["options"] == expected


def test_a_setting_s_name_can_select_an_outcome_or_a_pair():
    outcomes = ("a, b", "c.d", "e")
    model = replace_setting(mw.Model(), "strength[e,a, b]", 0.5, outcomes)
    model = replace_setting(model, "sd[c.d].scale", 0.2, outcomes)
    assert model == mw.Model(
        strength={("a, b", "e"): 0.5, ...: LKJ(2)}, sd={"c.d": HalfNormal(0.2)}
    )
    with pytest.raises(ValueError, match=r"sd\[e\]"):
        replace_setting(model, "sd[f]", 0.5, outcomes)


@pytest.mark.parametrize(
    "prior",
    [
        Fixed(0.5),
        Uniform(0, 2),
        Turner("cause-specific", "non-pharmacological vs. placebo"),
        Rhodes("mental health", "non-pharmacological", "cancer"),
        Rhodes(),
    ],
    ids=str,
)
def test_a_printed_prior_can_be_parsed(prior):
    assert parse_prior(str(prior)) == prior


@pytest.mark.parametrize(
    "text", ["", "wide", "Normal(1)", "Uniform(1)", "HalfNormal(a)", "LKJ(1,)"]
)
def test_text_that_is_no_prior_is_refused(text):
    with pytest.raises(mw.ModelError):
        parse_prior(text)


@pytest.mark.slow
def test_a_sweep_of_one_pair_keeps_the_others_prior():
    model, setting = (
        mw.Model.preset("achana-2b").replace(within=LKJ(2)),
        f"within[{THIRD},{SECOND}]",
    )
    table = mw.sweep(POISON, model, setting, [-0.8, 0.8], ess=100, progress=False)
    second, third = map(POISON.labels.format_outcome, (SECOND, THIRD))
    assert f"for {second} and {third} only" in " ".join(table.notes)
    first = mw.fit(POISON, model.replace_for("within", (SECOND, THIRD), -0.8), ess=100)
    assert table.query("value < 0")["mean"].tolist() == pytest.approx(
        first.effects()["mean"].tolist(), nan_ok=True
    )
    sds = first.parameters().query("parameter == 'rho_within'")["sd"].tolist()
    assert min(sds[:2]) > 0.2
    assert sds[2] == pytest.approx(0, abs=1e-9)


@pytest.mark.slow
def test_the_sampler_gives_each_outcome_its_own_prior():
    # With no correlation, an outcome's posterior depends on its own prior only.
    common = mw.Model.preset("achana-2b").replace(within=0, between=0)
    priors = {FIRST: Turner(), SECOND: Fixed(0.7), THIRD: HalfNormal(0.3)}
    mixed = mw.fit(POISON, common.replace(sd=priors), ess=1500).posterior.draws("sigma")
    for index, prior in enumerate(priors.values()):
        expected = mw.fit(POISON, common.replace(sd=prior), ess=1500).posterior.draws("sigma")
        tolerance = 0.15 * expected[:, index].std() + 1e-9
        assert mixed[:, index].mean() == pytest.approx(expected[:, index].mean(), abs=tolerance)


@pytest.mark.slow
def test_clicking_an_edge_shows_its_studies_until_the_card_closes():
    session = mw.Session(POISON, "achana-2b", background=False)
    driver = Driver(mw.Explorer(session))
    session.set_view("Explorer.results", "Ranks")
    driver.use("NetworkView.graph", {"action": "open", "names": ["E+HV", "UC"]})
    (shown,) = driver.panel.draw().results
    assert (
        shown.result.title == "Studies of Education + home visit v Usual care: Poison centre number"
    )

    driver.use("NetworkView.graph", {"action": "open", "names": ["UC", "E"]})
    table = driver.panel.draw().results[0].result
    direct = mw.fit_pairwise(POISON, FIRST, model="achana-2b").to_ratios().iloc[0]
    assert table["source"].tolist() == [*["study"] * direct["studies"], "direct", "network"]
    columns = ["median", "tau", "i_squared"]
    assert table.iloc[-2][columns].tolist() == direct[columns].tolist()
    *_, direct_label, network_label = list_row_labels(table.chart())
    assert direct_label.startswith("Direct, pooled") and network_label.startswith("Network")

    driver.use("StudyForest.treatment", "Equipment")
    assert "No study compares Equipment with Usual care directly" in driver.text
    driver.use("NetworkView.close")
    assert session.state.view["Explorer.results"] == "Ranks"
