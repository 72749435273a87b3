import json
from dataclasses import dataclass

import pytest
from hypothesis import given
from hypothesis import strategies as st

import mmtc_widgets as mw
from mmtc_widgets.model import CHOICES, priors, resolve_model
from mmtc_widgets.model.priors import LKJ, Beta, HalfNormal, InverseWishart, Uniform

POISON = mw.datasets.poison()
A, B, C = POISON.outcomes
ACHANA, LIU = mw.Model.preset("achana-2b"), mw.Model.preset("liu-mmtc")
CHANGES = [
    *(
        {name: option}
        for name in ("likelihood", "copula", "heterogeneity", "effects")
        for option in CHOICES[name]
    ),
    {"likelihood": "normal", "within": {(A, B): Beta(2, 3), (C, B): 0.2}, "within_per_arm": True},
    {"copula": "gumbel", "strength": Uniform(0, 0.5), "strength_scale": "tau", "flip": B},
    {"heterogeneity": "homogeneous", "between": InverseWishart(2, 0.1, 30)},
]


@given(st.sampled_from(list(mw.PRESETS)), st.lists(st.sampled_from(CHANGES), max_size=6))
def test_any_sequence_of_choices_gives_a_model_that_can_be_saved_and_printed(preset, changes):
    model = mw.Model.preset(preset)
    for change in changes:
        model = model.replace(**change)
    assert mw.Model.from_dict(json.loads(json.dumps(model.to_dict()))) == model
    assert hash(eval(repr(model), {"Model": mw.Model, **vars(priors)})) == hash(model)
    assert resolve_model(model.preview(POISON.outcomes), POISON).likelihood == "normal"
    assert resolve_model(model.univariate(), POISON).between is None


def test_a_model_is_named_after_the_preset_that_it_equals():
    assert [model.name for model in mw.PRESETS.values()] == list(mw.PRESETS)
    assert ACHANA.replace(within=0.8).name == "custom"
    assert resolve_model(None, POISON) == mw.Model()


def test_the_preview_carries_the_copulas_correlation_and_its_flips():
    within = LIU.replace(strength=2, flip=B).preview(POISON.outcomes).within
    assert within.get(A, C).value == pytest.approx(0.68, abs=0.01)
    assert within.get(A, B).value == within.get(B, C).value == -within.get(A, C).value


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: "achana2b", "Did you mean “achana-2b”"),
        (lambda: ACHANA.replace(witin=0.2), "Did you mean “within”"),
        (lambda: ACHANA.replace(strength=2), "needs a copula"),
        (lambda: ACHANA.replace(within=1.2), "between -1 and 1"),
        (lambda: ACHANA.replace(within=float("nan")), "finite number"),
        (lambda: ACHANA.replace(within=-0.6), "valid correlation matrix"),
        (lambda: ACHANA.replace(within={(A, B): 0.9, (B, C): 0.9}), "valid correlation matrix"),
        (lambda: ACHANA.replace(within={(A, "other"): 0.1}), "names the outcome 'other'"),
        (lambda: ACHANA.replace(between=-0.7), "above -0.50"),
        (lambda: ACHANA.replace(sd=Uniform(-1, 1)), "negative"),
        (lambda: ACHANA.replace(sd=Uniform(2, 1)), "lower bound"),
        (lambda: ACHANA.replace(sd=LKJ()), "cannot be the prior"),
        (lambda: LIU.replace(sd=HalfNormal()), "inverse-Wishart"),
        (lambda: LIU.replace(strength=-0.6), "with 3 outcomes, must lie between -0.5"),
        (lambda: LIU.replace(strength=LKJ()), "one strength"),
        (lambda: LIU.replace(between=InverseWishart(df=9)), "more than 23 degrees"),
        (lambda: LIU.replace(copula="gumbel", strength=0.5), "flip an outcome"),
        (lambda: LIU.replace(copula="frank", strength=-2), "flip an outcome"),
        (lambda: LIU.replace(strength=1, strength_scale="tau"), "Kendall's tau"),
        (lambda: mw.Model.from_dict({"sd": {"family": "os.system"}}), "There is no prior"),
    ],
)
def test_invalid_models_are_refused_with_the_reason(build, message):
    with pytest.raises(mw.ModelError, match=message):
        resolve_model(build(), POISON)


def test_a_matrix_beyond_the_limit_is_refused():
    network = mw.Simulator(studies=30, treatments=20, outcomes=3).network(0)
    with pytest.raises(mw.ModelError, match="57 × 57"):
        resolve_model(LIU, network)


def test_means_need_the_normal_likelihood_and_one_scale_to_be_exchangeable():
    network = mw.read_network(
        "study,treatment,outcome,mean,se\n1,A,kg,70,1\n1,B,kg,75,1\n1,A,m,1.7,.1\n1,B,m,1.8,.1\n"
    )
    assert resolve_model(None, network).likelihood == "normal"
    with pytest.raises(mw.ModelError, match="needs counts"):
        resolve_model(LIU, network)
    with pytest.raises(mw.ModelError, match="different scales"):
        resolve_model("achana-3", network)


def test_saved_priors_keep_their_identifiers():
    assert list(priors.PRIOR_FAMILIES)[:9] == [
        *("Fixed", "Uniform", "Beta", "HalfNormal", "LogNormal", "GammaPrecision"),
        *("LKJ", "Spherical", "InverseWishart"),
    ]


def test_a_renamed_prior_class_opens_under_its_identifier(monkeypatch):
    monkeypatch.setattr(priors, "PRIOR_FAMILIES", {})

    @dataclass(frozen=True)
    class NewName(HalfNormal, identifier="OldName"):
        pass

    assert NewName(2).to_dict() == {"family": "OldName", "scale": 2}
    assert mw.Model.from_dict({"sd": NewName(2).to_dict()}).sd == NewName(2)


def test_renaming_outcomes_updates_flips_and_pairs():
    model = mw.Model(strength={(A, B): 0.3, (B, C): Uniform(0, 0.5)}, flip=B)
    renamed = model.rename_outcomes({B: "a", "unused": "b"})
    assert renamed == mw.Model(strength={(A, "a"): 0.3, ("a", C): Uniform(0, 0.5)}, flip="a")
    assert LIU.rename_outcomes({A: "a"}) == LIU


@pytest.mark.parametrize("form", ["midpoint", "liu"])
def test_a_saved_model_keeps_its_form(form):
    saved = {"likelihood": "copula", "copula": "gaussian", "form": form}
    assert mw.Model.from_dict(saved).form == form


@pytest.mark.parametrize(
    "changes",
    [
        {"strength": Uniform(-0.4, 2)},
        {"strength": -0.45},
        {"strength": -0.2, "strength_scale": "tau"},
    ],
)
def test_clayton_too_far_below_zero_loads_but_is_refused_before_sampling(changes):
    model = resolve_model(LIU.replace(**changes), POISON)
    with pytest.raises(mw.ModelError, match=r"must be at least -0.*flip an outcome"):
        mw.fit(POISON, model)
