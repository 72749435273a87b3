"""The arm against which selection by direction judges a result."""

import numpy as np

import mmtc_widgets as mw
from mmtc_widgets.model import resolve_model
from mmtc_widgets.model.selection.factor import EffectParameters, compute_log_selection_factor
from mmtc_widgets.model.selection_data import resolve_selection


def test_the_correction_does_not_depend_on_an_active_reference():
    network = mw.Network()
    for index in range(8):
        arms = {"Placebo": {"a": (30, 100)}, "Drug": {"a": (40 + index, 100)}}
        if index % 2:
            arms["Placebo"]["b"], arms["Drug"]["b"] = (30, 100), (44 + index, 100)
        network = network.add_study(f"Study {index}", arms)
    network = network.add_study("Unpublished", {"Placebo": 100, "Drug": 100})
    network = network.with_better("higher")
    model = mw.Model("normal", selection=mw.ReportingRatio(20, by="direction"))

    def compute_factor(reference, drug_effect):
        edited = network.with_reference(reference)
        data = resolve_selection(edited, resolve_model(model, edited)).data
        effects = np.full((1, 1, 2), drug_effect if reference == "Placebo" else -drug_effect)
        parameters = EffectParameters(effects, 0.1 * np.eye(2)[None], np.eye(2)[None])
        return compute_log_selection_factor(data, parameters, np.zeros((1, 4)), np)[0]

    against_placebo, against_drug = (
        [compute_factor(reference, effect) for effect in (0.0, 0.3, 0.6)]
        for reference in ("Placebo", "Drug")
    )
    # The better the drug, the less likely that its results went unreported.
    assert against_placebo[0] > against_placebo[1] > against_placebo[2]
    np.testing.assert_allclose(against_drug, against_placebo)
