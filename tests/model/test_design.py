"""The linear design, its row space, and the messages for data that do not support it."""

import json
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mmtc_widgets as mw
from mmtc_widgets.cli.fit import _apply_settings
from mmtc_widgets.inference.estimability import classify_basis, find_unbounded_effects
from mmtc_widgets.inference.signature import compute_signature
from mmtc_widgets.model import resolve_model
from mmtc_widgets.model.design import build_design
from mmtc_widgets.model.design_checks import describe_design
from mmtc_widgets.model.evidence import get_model_evidence
from mmtc_widgets.model.priors import Fixed, HalfNormal
from mmtc_widgets.model.row_space import find_estimable
from mmtc_widgets.results.model_source import generate_model_source
from mmtc_widgets.session.fit_request import FitRequest


def build_network(studies, events=None, **columns):
    """Build studies S0, S1, … from lists of arms such as "P A+B"."""
    network = mw.Network()
    for index, study in enumerate(studies):
        counts = events[index] if events else range(3 + index, 20)
        arms = {arm: {"o": (r, 20)} for arm, r in zip(study.split(), counts, strict=False)}
        network = network.add_study(f"S{index}", arms)
    for name, values in columns.items():
        network = network.set_column(name, dict(zip(network.studies, values, strict=True)))
    return network


def get_design(network, **settings):
    model = resolve_model(mw.Model(**settings), network)
    return build_design(get_model_evidence(network, model), model)


def get_bases(design, comparator=0, **values):
    basis = classify_basis(design, comparator, values)[:, 0]
    return dict(zip(design.evidence.treatments, basis.tolist(), strict=True))


@given(st.floats(1e-6, 1e6), st.floats(-1e3, 1e3))
def test_rescaling_or_shifting_a_covariate_leaves_the_design_equal(factor, shift):
    studies, x = ["P A", "P A", "P B", "A B"], np.array([1.0, 4, 2, 9])
    first, second = (
        get_design(build_network(studies, x=values.tolist()), covariates="x")
        for values in (x, factor * (x + shift))
    )
    np.testing.assert_allclose(second.rows, first.rows, atol=1e-9)
    np.testing.assert_allclose(
        second.build_effect_contrasts(0, {"x": factor * (6 + shift)}),
        first.build_effect_contrasts(0, {"x": 6}),
        atol=1e-9,
    )


def test_a_categorical_covariate_is_centered_on_its_shares():
    design = get_design(build_network(["P A"] * 4, site=["b", "a", "c", "a"]), covariates="site")
    assert [column.label for column in design.columns] == ["site: b", "site: c"]
    assert design.covariates[0].mean == {"a": 0.5, "b": 0.25, "c": 0.25}
    np.testing.assert_allclose(design.rows[1], [1, 0.75, -0.25])
    np.testing.assert_allclose(
        design.build_effect_contrasts(0, {"site": "b"})[1, 0], design.rows[1]
    )


def test_switching_a_study_off_removes_it_from_the_mean():
    network = build_network(["P A"] * 4, x=[1, 2, 6, None]).switch_off("S3")
    assert get_design(network, covariates="x").covariates[0].mean == 3


@pytest.mark.parametrize(
    ("columns", "settings", "message"),
    [
        ({"x": [1, None, 3, None]}, {}, "“x” is missing for 2 of 4 studies: “S1”, “S3”"),
        ({"x": [2, 2, 2, 2]}, {}, "“x” is constant: it is “2”"),
        ({"x": ["a"] * 4}, {}, "“x” is constant"),
        ({"x": [1, 1, 5, 5]}, {}, "“x” is estimable: it is collinear with treatment"),
        ({"x": [1, "NR", 3, 4]}, {}, "is text in “S1: NR”"),
        ({"xx": [1, 2, 3, 4]}, {}, "Did you mean “xx”"),
        (
            {"x": [1, 2, 3, 5], "y": [3, 5, 7, 11]},
            {"covariates": ["x", "y"]},
            "“x”, “y” is estimable.*other covariates",
        ),
        ({"baseline_risk": [1, 2, 3, 4]}, {"covariates": "baseline_risk"}, "the same name"),
    ],
)
def test_an_unusable_covariate_is_refused_by_name(columns, settings, message):
    network = build_network(["P A", "P A", "P B", "P B"], **columns)
    with pytest.raises(mw.ModelError, match=message):
        get_design(network, **{"covariates": "x"} | settings)


def test_baseline_risk_without_a_reference_arm_needs_shared_slopes():
    network = build_network(["P A", "P A", "A B"])
    assert get_bases(get_design(network, covariates="baseline_risk"))["B"] == "indirect"
    with pytest.raises(mw.ModelError, match="have no result for “P”: “S2”"):
        get_design(network, covariates="baseline_risk", slopes="independent")


def test_a_column_of_labels_with_too_many_levels_is_refused():
    network = build_network(["P A"] * 14, author=list("abcdefghijklmn"))
    with pytest.raises(mw.ModelError, match="13 for “author”"):
        get_design(network, covariates="author")


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"z": 1}, "covariate"),
        ({"x": "high"}, "finite number"),
        ({"x": float("nan")}, "finite number"),
        ({"site": "c"}, "level"),
        ({"site": {"a": 0.9, "b": 0.9}}, "sum to 1"),
        (50, "takes a dict"),
    ],
)
def test_an_invalid_covariate_value_is_refused(values, message):
    network = build_network(["P A"] * 4, x=[1, 2, 3, 7], site=list("abab"))
    with pytest.raises(ValueError, match=message):
        get_design(network, covariates=["x", "site"]).build_effect_contrasts(0, values)


def test_one_study_gives_an_independent_slopes_effect_only_at_its_own_value():
    network = build_network(["P A", "P A", "P B"], x=[1, 2, 9])
    design = get_design(network, covariates="x", slopes="independent")
    assert get_bases(design) == {"P": "none", "A": "direct", "B": "none"}
    assert get_bases(design, x=9)["B"] == "direct"
    assert describe_design(design)[0].startswith("The slope of “B” on “x” is not estimable")
    assert get_bases(get_design(network, covariates="x", slopes="exchangeable"))["B"] == "direct"


def test_components_connect_a_network_and_identify_untried_packages():
    design = get_design(build_network(["P A", "A+B B+C", "P D+E"]), effects="additive")
    assert design.components == ("A", "B", "C", "D", "E")

    def is_estimable(package):
        return find_estimable(design, design.build_package_contrast(package)).item()

    assert all(map(is_estimable, ["C", "AC", "CDE"]))
    assert not any(map(is_estimable, ["B", "D", "AB"]))
    assert get_bases(design, 2)["B+C"] == "direct"
    never_varying, collinear, inactive = describe_design(design)
    assert "“P”, is taken as inactive" in inactive
    assert "“B” is not estimable: it never differs" in never_varying
    assert "“D”, “E” is not estimable: it is collinear" in collinear


def test_other_packages_make_a_direct_comparison_mixed():
    design = get_design(build_network(["P A", "B A+B"]), effects="additive")
    assert get_bases(design)["A"] == "mixed"


def test_a_reference_inside_packages_is_reported_as_inactive():
    design = get_design(build_network(["UC UC+A", "UC B"]), effects="additive")
    assert design.components == ("A", "B")
    assert "“UC”, is taken as inactive, so it adds nothing to “UC+A”" in describe_design(design)[0]


@pytest.mark.parametrize("reference", ["Placebo", "A", "A+B", "C"])
def test_a_control_is_the_inactive_component_under_any_reference(reference):
    network = build_network(["Placebo A", "Placebo B", "A A+B", "B C"]).with_reference(reference)
    design = get_design(network, effects="additive")
    weights = dict(zip(design.evidence.treatments, design.treatment_map, strict=True))
    assert sorted(design.components) == ["A", "B", "C"] and not weights["Placebo"].any()
    np.testing.assert_array_equal(weights["A+B"], weights["A"] + weights["B"])


def test_a_reference_inside_a_package_is_active_unless_it_is_a_control():
    design = get_design(build_network(["A B", "A A+B"]), effects="additive")
    assert design.components == ("A", "B")
    assert describe_design(design)[0].startswith("No component is taken as inactive")


def test_a_control_keeps_its_slope_against_an_active_reference():
    network = build_network(["A Placebo", "A Placebo", "A A+B"], x=[1, 2, 6])
    design = get_design(network, effects="additive", covariates="x")
    contrast = design.build_package_contrast([], {"x": 5})
    contrast -= design.build_package_contrast(["A"], {"x": 5})
    index = design.evidence.treatments.index("Placebo")
    np.testing.assert_allclose(contrast, design.build_effect_contrasts(0, {"x": 5})[index])


@pytest.mark.parametrize(
    ("reference", "slopes", "note_count"),
    [("A", "shared", 1), ("A", "exchangeable", 1), ("A", "independent", 0), ("UC", "shared", 0)],
)
def test_slopes_that_single_out_an_active_reference_are_noted(reference, slopes, note_count):
    network = build_network(["UC A", "UC B"] * 2, x=[1, 2, 4, 8]).with_reference(reference)
    notes = describe_design(get_design(network, covariates="x", slopes=slopes))
    assert sum("another reference" in note for note in notes) == note_count


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1999", "2001a", "2004", "2010"], "mixes numbers and text: it is text in “S1: 2001a”"),
        (["Home", "Clinic", "home", "Home"], "differ from “Home” only in case.*“S2: home”"),
        (["in patient", "inpatient", "inpatient", "other"], "“S0: in patient”"),
    ],
)
def test_a_mistyped_cell_in_a_file_does_not_become_a_level(cells, message):
    rows = [f"S{index},{arm},5,20,{cell}" for index, cell in enumerate(cells) for arm in "AB"]
    network = mw.read_network("\n".join(["study,treatment,events,n,feature", *rows]))
    with pytest.raises(mw.ModelError, match=message):
        get_design(network, covariates="feature")


def test_components_that_differ_only_in_case_are_refused():
    with pytest.raises(mw.ModelError, match=r"“CBT”, “cbt” differ only in case.*“cbt\+Drug”"):
        get_design(build_network(["P CBT", "P cbt+Drug"]), effects="additive")


def test_an_empty_component_is_refused():
    with pytest.raises(mw.ModelError, match=r"empty component in “CD4\+”"):
        get_design(build_network(["P CD4+"]), effects="additive")


def test_unrelated_means_compare_each_arm_with_its_studys_first():
    design = get_design(build_network(["P A B", "B C", "C B"]), effects="unrelated")
    assert [term.label for term in design.terms] == ["A v P", "B v P", "C v B"]
    np.testing.assert_array_equal(design.rows[3:, 2], [0, 1, -1, 0])
    assert get_bases(design, 2) == {"P": "direct", "A": "none", "B": "none", "C": "direct"}


def test_a_component_can_bound_an_effect_that_rests_on_a_zero_cell():
    network = build_network(["P A", "B A+B", "P C"], [(4, 0), (5, 6), (4, 0)])
    for effects, expected in (("symmetric", {"A", "C"}), ("additive", {"C"})):
        is_unbounded = find_unbounded_effects(get_design(network, effects=effects), 0)[:, 0]
        assert set(np.array(network.treatments)[is_unbounded]) == expected


_ARM_SETS = [" ".join(arms) for size in (2, 3) for arms in combinations("PABC", size)]


@given(
    st.lists(
        st.tuples(st.sampled_from(_ARM_SETS), st.tuples(*[st.sampled_from([0, 7, 20])] * 3)),
        min_size=1,
        max_size=5,
    )
)
def test_the_row_space_agrees_with_the_graph_when_no_treatment_is_a_package(studies):
    network = build_network(*zip(*studies, strict=True))
    by_graph, by_rows = get_design(network), get_design(network, effects="additive")
    for comparator in range(len(network.treatments)):
        assert get_bases(by_rows, comparator) == get_bases(by_graph, comparator)
        np.testing.assert_array_equal(
            *(find_unbounded_effects(design, comparator) for design in (by_rows, by_graph))
        )


def test_the_fit_key_follows_only_what_the_design_reads():
    network = build_network(["P A", "P A+B", "P A"], x=[1, 2, 3], y=[1, 2, 3])

    def is_refitted(edited, **settings):
        keys = {FitRequest(each, mw.Model(**settings), 0).key for each in (network, edited)}
        return len(keys) == 2

    assert is_refitted(network.set_column("x", {"S0": 7}), covariates="x")
    assert not is_refitted(network.set_column("y", {"S0": 7}), covariates="x")
    assert is_refitted(network.rename_treatment("A+B", "B"), effects="additive")
    assert not is_refitted(network.rename_treatment("A+B", "A+C"), effects="additive")


def test_switching_a_study_off_keeps_the_compiled_sampler_of_a_regression():
    network, model = build_network(["P A", "P B", "P A"] * 2, x=range(6)), mw.Model(covariates="x")
    assert compute_signature(network.switch_off("S1"), model) == compute_signature(network, model)


def test_the_settings_survive_json_scripts_and_the_command_line():
    model = mw.Model(covariates=["a, b", "c"], slopes="exchangeable", slope_sd=0.5)
    assert mw.Model.from_dict(json.loads(json.dumps(model.to_dict()))) == model
    assert eval(generate_model_source(model), {"mw": mw, "Fixed": Fixed}) == model
    options = {"slope_sd": "0.5", "slopes": "exchangeable", "covariates": '"a, b", c'}
    assert _apply_settings(mw.Model(), options, ("o",)) == model
    assert model.replace(covariates=None) == mw.Model()
    with pytest.raises(mw.ModelError, match="no `slope_sd`"):
        mw.Model(covariates="a", slope_sd=HalfNormal(1))
