"""Empirical priors, priors by outcome, and correlations that are set for some pairs only."""

import json

import jax
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpyro import handlers
from scipy import special, stats

import mmtc_widgets as mw
from mmtc_widgets.model import hyperparameters as hyper
from mmtc_widgets.model import resolve_model
from mmtc_widgets.model.distributions import sample_pairwise_correlations, sample_sds
from mmtc_widgets.model.empirical import read_rows
from mmtc_widgets.model.implied import sample_prior
from mmtc_widgets.model.priors import (
    LKJ,
    Fixed,
    HalfNormal,
    LogNormal,
    Rhodes,
    Spherical,
    Turner,
    Uniform,
)
from mmtc_widgets.results.model_source import find_prior_classes, generate_model_source

POISON = mw.datasets.poison()
FIRST, SECOND, THIRD = POISON.outcomes
FOUR_OUTCOMES = mw.Simulator(studies=4, outcomes=4).network(0)
MORTALITY = Turner("all-cause mortality", "pharmacological vs. placebo / control")
MARKER = Rhodes("biological marker", "pharmacological vs. pharmacological")
SCORES = np.linspace(-3, 3, 13)


def build_network(measure):
    numbers = {"events": 5, "n": 20, "exposure": 30, "mean": 1.0, "sd": 2.0}
    fields = mw.network.MEASURES[measure].fields
    arms = [{name: numbers[name] for name in fields if name in numbers}] * 2
    if "difference" in fields:
        arms = [{}, {"difference": 0.3, "se": 0.2}]
    frame = pd.DataFrame(arms).assign(study="S", treatment=["A", "B"], outcome="pain")
    return mw.read_network(frame, measure=measure)


def have_same_distribution(a, b):
    return stats.ks_2samp(a, b).statistic < 0.035


def test_the_published_figures_describe_the_log_variance():
    probabilities = special.ndtr(SCORES)
    turner, rhodes = (np.log(prior.from_normal(SCORES) ** 2) for prior in (MORTALITY, MARKER))
    assert turner == pytest.approx(stats.norm(-3.95, 1.34).ppf(probabilities))
    assert rhodes == pytest.approx(stats.t(5, -3.68, 2.78).ppf(probabilities))
    on_variance = LogNormal.on_variance(-3.95, 1.34)
    assert on_variance.from_normal(SCORES) == pytest.approx(MORTALITY.from_normal(SCORES))
    assert Turner().median == pytest.approx(np.exp(-2.56 / 2))
    assert Rhodes().median == pytest.approx(np.exp(-3.44 / 2))


def test_every_published_row_is_reachable_and_has_a_finite_table():
    assert (len(read_rows("turner2015")), len(read_rows("rhodes2015"))) == (81, 73)
    for family, field_count in ((Turner, 2), (Rhodes, 3)):
        for row in read_rows(family.table):
            prior = family(*row[:field_count])
            assert prior.row == row
        table = hyper.tabulate_quantiles(prior)
        assert np.isfinite(table).all()
        assert (np.diff(table) >= 0).all()


def test_a_name_may_be_shortened_only_while_it_is_unambiguous():
    assert Turner("All-cause", "pharmacological vs placebo") == MORTALITY
    with pytest.raises(mw.ModelError, match="ambiguous"):
        Turner("pain", "pharmacological")
    with pytest.raises(mw.ModelError, match="adverse events"):
        Turner("side effects", "pharmacological vs placebo")
    with pytest.raises(mw.ModelError, match="Name all of"):
        Turner("pain")
    with pytest.raises(mw.ModelError, match="Name all of"):
        Rhodes(area="cancer")


@pytest.mark.parametrize("measure", mw.network.MEASURES)
@pytest.mark.parametrize(("prior", "valid"), [(MORTALITY, "log_odds"), (MARKER, "standardised")])
def test_an_empirical_prior_is_refused_on_any_other_measure(measure, prior, valid):
    network = build_network(measure)
    for model in (mw.Model(sd=prior), mw.Model(sd={"pain": prior}, prior_scale="effects")):
        if measure == valid:
            sds = sample_prior(model, network)["sigma"]
            assert np.median(sds) == pytest.approx(prior.median, rel=0.1)
        else:
            with pytest.raises(mw.ModelError, match=r"was derived for .* “pain” is analysed as"):
                resolve_model(model, network)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"effects": "exchangeable", "tau": Turner()}, "not `tau`"),
        ({"copula": "frank", "strength": Turner()}, "not `strength`"),
        ({"sd": {"medicine": 0.2}}, "names the outcome 'medicine'"),
        ({"sd": {FIRST: -0.2}}, "negative"),
        ({"sd": {FIRST: LKJ(2)}}, "cannot be the prior"),
        ({"sd": {(FIRST, SECOND): 0.2}}, "Name one outcome"),
        ({"strength": {(FIRST, SECOND): 1, ...: LKJ(2)}}, "must lie between"),
        ({"strength": {...: LKJ(2)}, "strength_scale": "tau"}, "not on Kendall's tau"),
        ({"strength": {(FIRST, SECOND): 0.9, (FIRST, THIRD): 0.9}}, "valid correlation matrix"),
    ],
)
def test_invalid_priors_are_refused(settings, message):
    with pytest.raises(mw.ModelError, match=message):
        resolve_model(mw.Model(**settings), POISON)


def test_outcomes_that_are_left_out_keep_the_common_prior():
    assert mw.Model(sd={FIRST: 0.3}).get_sd_prior(SECOND) == HalfNormal(1)
    model = mw.Model.preset("achana-2b").replace(sd={FIRST: 0.3})
    assert [model.get_sd_prior(name) for name in (FIRST, SECOND)] == [Fixed(0.3), Uniform(0, 2)]
    assert model.replace_for("sd", (FIRST,), None).name == "achana-2b"


@pytest.mark.parametrize("heterogeneity", ["homogeneous", "unstructured"])
def test_each_outcome_draws_from_its_own_prior(heterogeneity):
    model = mw.Model(heterogeneity=heterogeneity, sd={THIRD: MORTALITY, FIRST: 0.3})
    sds = sample_prior(model, POISON, 1000)["sigma"].reshape(-1, 3)
    assert sds[:, 0] == pytest.approx(0.3)
    assert stats.kstest(sds[:, 1], stats.halfnorm.cdf).pvalue > 0.001
    assert stats.kstest(np.log(sds[:, 2] ** 2), stats.norm(-3.95, 1.34).cdf).pvalue > 0.001


@pytest.mark.slow
def test_the_plain_model_has_the_same_priors_on_the_sds():
    model, outcomes = mw.Model(sd={"a": MORTALITY, "b": MARKER, "c": 0.3}), ("c", "a", "b")
    sds = np.asarray(handlers.seed(sample_sds, 0)("sigma", model, outcomes, 24_000))
    for outcome, draws in zip(outcomes, sds.reshape(-1, 3).T, strict=True):
        expected = model.get_sd_prior(outcome).sample(8000, np.random.default_rng(0))
        assert have_same_distribution(draws, expected.astype(draws.dtype))


def sample_conditional_lkj(concentration, set_entries, size=300_000):
    """Sample 4 × 4 matrices by rejection: the LKJ density is det^(concentration − 1)."""
    rng = np.random.default_rng(0)
    upper = np.triu(rng.uniform(-1, 1, (size, 4, 4)), 1)
    for (i, j), value in set_entries.items():
        upper[:, i, j] = value
    matrices = upper + upper.mT + np.eye(4)
    matrices = matrices[rng.random(size) < np.linalg.det(matrices).clip(0) ** (concentration - 1)]
    return matrices[np.linalg.eigvalsh(matrices)[:, 0] > 0]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("others", "concentration", "set_entries"),
    [
        (LKJ(2), 2, {(2, 3): 0.6}),
        (LKJ(1), 1, {(0, 2): 0.7, (2, 3): -0.6}),
        (Uniform(-1, 1), 1, {(1, 3): 0.8, (2, 3): 0.8}),
    ],
)
def test_the_other_pairs_follow_their_prior_given_the_set_pairs(others, concentration, set_entries):
    outcomes, size = FOUR_OUTCOMES.outcomes, 20_000
    named = {(outcomes[i], outcomes[j]): value for (i, j), value in set_entries.items()}
    model = mw.Model(strength={**named, ...: others})
    samples = [sample_prior(model, FOUR_OUTCOMES, size)["rho_within"]]
    if isinstance(others, LKJ):
        with jax.enable_x64(True):
            sample_plain = handlers.seed(sample_pairwise_correlations, 0)
            samples.append(np.asarray(sample_plain("rho", model, outcomes, size)))
    expected = sample_conditional_lkj(concentration, set_entries)
    for matrices in samples:
        for i, j in zip(*np.triu_indices(4, 1), strict=True):
            if (i, j) in set_entries:
                assert matrices[:, i, j] == pytest.approx(set_entries[i, j])
            else:
                assert have_same_distribution(matrices[:, i, j], expected[:, i, j])


@given(
    st.permutations(FOUR_OUTCOMES.outcomes),
    st.lists(st.floats(-0.99, 0.99), min_size=1, max_size=3),
    st.sampled_from([LKJ(0.5), LKJ(2), Spherical()]),
)
def test_every_matrix_is_positive_definite_and_holds_the_set_values(order, values, others):
    named = {(order[0], name): value for name, value in zip(order[1:], values, strict=False)}
    model = mw.Model(strength={**named, ...: others})
    matrices = sample_prior(model, FOUR_OUTCOMES, 50)["rho_within"]
    assert np.linalg.eigvalsh(matrices).min() > -1e-12
    for pair, value in named.items():
        i, j = map(FOUR_OUTCOMES.outcomes.index, pair)
        assert matrices[:, i, j] == pytest.approx(value, abs=1e-9)
    resolve_model(model.replace(flip=order[1]).preview(FOUR_OUTCOMES.outcomes), FOUR_OUTCOMES)


def test_pairs_that_share_no_outcome_need_a_prior_for_each_other_pair():
    a, b, c, d = FOUR_OUTCOMES.outcomes
    with pytest.raises(mw.ModelError, match="must all share one outcome"):
        resolve_model(mw.Model(strength={(a, b): 0.5, (c, d): 0.5, ...: LKJ(2)}), FOUR_OUTCOMES)


def test_setting_every_pair_leaves_none_to_estimate():
    model = mw.Model()
    for pair, value in {(FIRST, SECOND): 0.1, (THIRD, FIRST): 0.2, (SECOND, THIRD): 0.3}.items():
        model = model.replace_for("strength", pair, value)
    matrix = sample_prior(model, POISON, 2)["rho_within"][0]
    assert matrix[np.triu_indices(3, 1)] == pytest.approx([0.1, 0.2, 0.3])


def test_the_priors_survive_files_and_scripts():
    model = mw.Model(
        sd={"it's": MORTALITY, "b": MARKER, "c": Rhodes(), ...: Uniform(0, 3)},
        strength={("it's", "b"): 0.4, ...: Spherical()},
    )
    assert mw.Model.from_dict(json.loads(json.dumps(model.to_dict()))) == model
    names = {name: getattr(mw.priors, name) for name in find_prior_classes(model)}
    assert eval(generate_model_source(model), {"mw": mw, **names}) == model


def test_the_priors_follow_renames_and_removals_in_a_session():
    model = mw.Model(
        sd={FIRST: MORTALITY, SECOND: 0.3},
        strength={(FIRST, THIRD): 0.4, ...: LKJ(2)},
        flip=FIRST,
    )
    session = mw.Session(POISON, model, background=False)
    session.pin("before")
    session.network = session.network.rename_outcome(FIRST, "z")
    renamed = session.model
    assert renamed.get_sd_prior("z") == MORTALITY
    assert renamed.strength.get("z", THIRD) == Fixed(0.4)
    session.network = session.network.remove_outcome("z")
    assert session.model == mw.Model(sd={SECOND: 0.3}, strength={...: LKJ(2)})
    assert session.state.pins[0].scenario.model == renamed
    resolve_model(session.model, session.network)
    session.undo()
    assert session.model == renamed
