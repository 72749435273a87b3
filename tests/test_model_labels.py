"""Models and priors in words."""

import re
from dataclasses import fields

import pytest

import mmtc_widgets as mw
from mmtc_widgets.model import PRESETS, priors
from mmtc_widgets.model_labels import PRESET_LABELS, format_model, list_model_changes

NETWORK = mw.datasets.poison()
ACHANA = mw.Model.preset("achana-2b")
CODE_PATTERN = re.compile(r"[`_=\[{]|\w\(|None|True|False|achana-|liu-")
# Between them, these give every setting of `Model` a value other than its default.
MODELS = [
    *PRESETS.values(),
    ACHANA.replace(within={("medicines", "pcc_number"): 0.5}, within_per_arm=True),
    ACHANA.replace(within=priors.Beta(2, 3), sd={"pcc_number": priors.Turner()}),
    ACHANA.replace(heterogeneity="none", effects="additive", prior_scale="effects"),
    ACHANA.replace(effects="exchangeable", tau=priors.GammaPrecision(), sd=priors.LogNormal()),
    ACHANA.replace(effects="unrelated", selection=4),
    ACHANA.replace(selection=mw.Mechanism("mnar")),
    ACHANA.replace(split=("E", "UC", "apart")),
    mw.Model(copula="frank", strength=0.3, strength_scale="tau", flip="pcc_number"),
    mw.Model(copula="clayton", form="midpoint", strength_per_study=True),
    mw.Model(copula="independence", corrected=True),
    mw.Model(covariates=["year", "baseline_risk"], slopes="exchangeable", slope_sd=0.2),
]


def test_every_preset_has_a_distinct_label():
    assert PRESET_LABELS.keys() == PRESETS.keys()
    assert len({format_model(model) for model in PRESETS.values()}) == len(PRESETS)
    assert format_model(ACHANA) == "Joint model (Achana 2b)"


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"within": 0.8}, "within-study correlation 0.8"),
        ({"sd": priors.HalfNormal(0.5)}, "between-study SD half-normal with scale 0.5"),
        ({"covariates": "baseline_risk"}, "regression on baseline risk"),
        (
            {"sd": {"pcc_number": 0.3}},
            "between-study SD 0.3 for Poison centre number; otherwise uniform from 0 to 2",
        ),
    ],
)
def test_an_edited_preset_lists_only_the_edit(changes, expected):
    text = format_model(ACHANA.replace(**changes), NETWORK)
    assert text == f"Joint model (Achana 2b), {expected}"


def test_any_two_models_differ_in_words_and_never_in_code():
    for field in fields(mw.Model):
        assert len({getattr(model, field.name) for model in MODELS}) > 1, field.name
    for old in MODELS:
        for new in MODELS:
            changes = list_model_changes(old, new, NETWORK.labels)
            assert bool(changes) == (old != new)
            assert not CODE_PATTERN.search(" ".join(changes)), changes


def test_the_default_preset_keeps_its_label_on_data_without_counts():
    arms = {
        "A": {"pain": {"mean": 1, "sd": 1, "n": 20}},
        "B": {"pain": {"mean": 2, "sd": 1, "n": 20}},
    }
    network = mw.Network().add_outcome("pain", measure="mean_difference").add_study("One", arms)
    model = mw.Session(network).model
    assert model.likelihood == "normal"
    assert format_model(model, network) == "Default joint model"
    assert format_model(model, NETWORK) == "Default joint model, normal likelihood"
