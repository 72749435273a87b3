"""Under each design, every analysis gives a result that respects it, or says why it cannot.

The methods, functions and panels are discovered, so a new one fails here until it is listed.
"""

import inspect
import re
from annotationlib import Format
from functools import cache

import pandas as pd
import pytest

import mmtc_widgets as mw
from mmtc_widgets import inference
from mmtc_widgets.results.script import generate_script
from mmtc_widgets.session.document import deserialize_state, serialize_state
from mmtc_widgets.widgets.registry import ALL_PANELS, RESULT_VIEWS, get_panel_class
from mmtc_widgets.widgets.testing import Driver
from tests.designs.truth import COVARIATE_VALUES, MODELS

# Methods of `Fit` whose results hold at one value of the covariates.
CONDITIONAL_METHODS = {
    *("effects", "draws", "pairwise", "league", "parameters", "traces", "compare_studies"),
    *("ranks", "rank_probabilities", "joint_ranks", "weighted_ranks", "borrowing", "influence"),
    *("risks", "draw_risks", "benefit_harm", "compute_net_benefit", "compute_acceptability"),
    *("compute_contributions", "compute_contribution_matrix", "tipping_point"),
    *("compute_regression", "compute_component_effects", "compute_package_effects"),
    "compute_selection_effects",
}
# Methods whose results take each study at its own values.
UNCONDITIONAL_METHODS = {
    *("dic", "deviance", "cpo", "leave_one_out", "unreported", "prior_posterior"),
    *("screen_splits", "micm", "loop_terms", "design_by_treatment", "compare_deviance"),
    *("compute_explained_heterogeneity", "check_additivity"),
}
# The first repeats `compute_selection_effects` and may refit. The others have tests of their own.
OTHER_METHODS = {
    "find_tipping_ratios",
    "with_covariates",
    "to_arviz",
    "script",
    "report",
    "describe_methods",
}
TABLE_METHODS = sorted(CONDITIONAL_METHODS | UNCONDITIONAL_METHODS)
# The functions of `mmtc_widgets` that fit a model, with the arguments that keep them short.
FUNCTION_ARGUMENTS = {
    "fit_pairwise": {},
    "hide_and_fit": {"mechanism": mw.Mechanism("mcar", 0.2)},
    "node_split": {"treatment": "B", "comparator": "A", "ess": 100},
    "sweep": {"setting": "sd", "values": [0.1, 0.3], "ess": 100},
}
METHOD_ARGUMENTS = {
    "treatment": "A",
    "outcome": "harm",
    "first": "cure",
    "second": "harm",
    "packages": "A+B",
    "values": {"cure": 10, "harm": 10},
    "costs": {"P": 0, "A": 1, "B": 1, "A+B": 2},
    "refit": False,
    "ratio": 1.5,
}

NEEDS_COVARIATES = {"compute_regression", "compute_explained_heterogeneity"}
NEEDS_COMPONENTS = {"compute_component_effects", "compute_package_effects", "check_additivity"}
NEEDS_UNREPORTED = {"unreported", "tipping_point"}
NEEDS_CONSISTENCY = {
    *("ranks", "rank_probabilities", "joint_ranks", "weighted_ranks", "influence"),
    *("risks", "draw_risks", "compute_net_benefit", "compute_acceptability"),
    *("screen_splits", "micm", "loop_terms", "design_by_treatment", "node_split"),
}
# By design, the analyses that refuse it, and a pattern of the reason that they give.
REFUSALS = {
    "regression": dict.fromkeys(NEEDS_COMPONENTS, "no components"),
    "baseline_risk": dict.fromkeys(NEEDS_COMPONENTS, "no components")
    | dict.fromkeys({*NEEDS_UNREPORTED, "compute_selection_effects"}, "baseline.risk"),
    "additive": dict.fromkeys(NEEDS_COVARIATES, "no covariates"),
    "unrelated": dict.fromkeys(NEEDS_COVARIATES, "no covariates")
    | dict.fromkeys(NEEDS_COMPONENTS, "no components")
    | dict.fromkeys(NEEDS_CONSISTENCY | NEEDS_UNREPORTED, "unrelated mean"),
}
# Panels that have no control for the covariates' values. Their notes state the means.
PANELS_AT_THE_MEAN = {"Sampler", "Bias", "Missingness", "SelectionModel"}
CONDITION_NOTE = "Effects are at"

for_each_design = pytest.mark.parametrize("design", MODELS)


@pytest.fixture(scope="module", autouse=True)
def share_fits():
    """Sample each network and model once, however many analyses and scripts refit it."""
    posteriors, sample_posterior = {}, inference.sample_posterior

    def sample_once(network, model, *, seed, **_):
        if (key := (network, model, seed)) not in posteriors:
            posteriors[key] = sample_posterior(network, model, seed=seed)
        return posteriors[key]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(inference, "sample_posterior", sample_once)
        yield


def list_parameters(function):
    return set(inspect.signature(function, annotation_format=Format.STRING).parameters)


def call_method(fit, name, **options):
    parameters = list_parameters(getattr(fit, name))
    arguments = {key: value for key, value in METHOD_ARGUMENTS.items() if key in parameters}
    return getattr(fit, name)(**arguments, **options)


def states_condition(result):
    return any(CONDITION_NOTE in note for note in getattr(result, "notes", ()))


def test_every_method_and_function_is_listed():
    methods = {name for name, _ in inspect.getmembers(mw.Fit, inspect.isfunction) if name[0] != "_"}
    assert methods == {*TABLE_METHODS, *OTHER_METHODS}
    functions = {
        name
        for name in mw.__all__
        if inspect.isfunction(function := getattr(mw, name))
        and {"model", "multivariate"} & list_parameters(function)
    }
    assert functions == {"fit", "simulate", *FUNCTION_ARGUMENTS}


@for_each_design
@pytest.mark.parametrize("name", TABLE_METHODS)
def test_a_method_follows_the_design_or_says_why_not(get_fit, design, name):
    fit = get_fit(design)
    if reason := REFUSALS[design].get(name):
        with pytest.raises(ValueError, match=reason):
            call_method(fit, name)
        return
    result = call_method(fit, name)
    assert len(result) or result.notes
    if values := COVARIATE_VALUES.get(design):
        moved = call_method(fit.with_covariates(values), name)
        is_conditional = name in CONDITIONAL_METHODS
        assert moved.equals(result) != is_conditional
        assert states_condition(moved) == is_conditional
        assert (getattr(moved, "notes", ()) != getattr(result, "notes", ())) == is_conditional
        if "covariates" in list_parameters(getattr(fit, name)):
            assert call_method(fit, name, covariates=values).equals(moved)


@pytest.mark.parametrize("design", ["regression", "additive", "unrelated"])
@pytest.mark.parametrize("name", FUNCTION_ARGUMENTS)
def test_a_function_follows_the_design_or_says_why_not(get_fit, design, name):
    fit = get_fit(design)

    def call_function(model):
        return getattr(mw, name)(fit.network, model=model, **FUNCTION_ARGUMENTS[name])

    if reason := REFUSALS[design].get(name):
        with pytest.raises(ValueError, match=reason):
            call_function(fit.model)
        return
    result = call_function(fit.model)
    assert fit.model in (*result.call.arguments, *result.call.options.values())
    if fit.model.covariates and name != "node_split":
        assert states_condition(result) or "not adjusted" in " ".join(result.notes)


@for_each_design
@pytest.mark.parametrize("engine", ["fast", "exact"])
def test_repeated_simulation_refuses_a_design(design, engine):
    with pytest.raises(ValueError, match=r"covariate|component|unrelated"):
        mw.simulate(repeats=2, engine=engine, multivariate=MODELS[design], progress=False)


@pytest.mark.parametrize("design", ["regression", "baseline_risk", "additive"])
def test_a_design_that_holds_shows_no_inconsistency(get_fit, design):
    fit = get_fit(design)
    for tests in (fit.design_by_treatment(), fit.micm(), fit.screen_splits()):
        assert not (tests.p < 0.001).any()


@for_each_design
def test_a_script_repeats_every_result(get_fit, design):
    fit = mw.fit(get_fit(design).network, MODELS[design])
    fit = fit.with_covariates(COVARIATE_VALUES.get(design))
    names = [name for name in TABLE_METHODS if name not in (*REFUSALS[design], "dic")]
    results = [call_method(fit, name) for name in names]
    for source, expected in [
        (generate_script([each.call for each in results]), results),
        (fit.script(), [fit.effects()]),
    ]:
        # Formatting the tables, which hold thousands of draws, would take most of the time.
        exec(source.rpartition("for table in tables")[0], namespace := {})
        for actual, result in zip(namespace["tables"], expected, strict=True):
            pd.testing.assert_frame_equal(actual, result, obj=result.title)
            assert actual.notes == result.notes


@for_each_design
def test_the_report_and_arviz_hold_the_designs_parameters(get_fit, design, tmp_path):
    fit = get_fit(design)
    kind = {"additive": "component", "unrelated": "comparison"}.get(design, "slope")
    expected = fit.parameters().query("parameter == @kind")["mean"]
    data = fit.to_arviz()
    means = data.posterior[kind].mean(("chain", "draw")).to_numpy()
    assert list(means.T.ravel()) == pytest.approx(list(expected))
    assert data.log_likelihood["results"].notnull().all()
    fit.report(tmp_path / "report.html")
    heading = {"slope": "Meta-regression", "component": "Effects of components"}
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert heading.get(kind, "does not apply to unrelated") in page
    groups = {"slope": "Slopes", "component": "Effects of components"}
    assert groups.get(kind, "Effects of direct comparisons") in page
    assert not re.search(r"`\w+`", page.partition('<section id="script"')[0])


@pytest.fixture(scope="module")
def get_session(get_network):
    @cache
    def create_session(design):
        session = mw.Session(get_network(design), MODELS[design], background=False)
        session.pin("Pinned")
        return session

    return create_session


def set_covariates(session, design, is_moved):
    for name, value in COVARIATE_VALUES.get(design, {}).items():
        suffixes = [":cure", ":harm"] if name == "baseline_risk" else [""]
        for suffix in suffixes:
            session.set_view(f"covariate:{name}{suffix}", value if is_moved else None)


@pytest.mark.slow
@for_each_design
@pytest.mark.parametrize("name", ALL_PANELS)
def test_a_panel_follows_the_design_or_says_why_not(get_session, design, name):
    session = get_session(design)
    driver = Driver(get_panel_class(name)(session), sample=False)

    def draw_panel(is_moved):
        set_covariates(session, design, is_moved)
        session.wait(include_pins=True)
        session.wait(include_pins=True, extra_requests=list(driver.panel.draw().fits))
        return [shown.result for shown in driver.panel.draw().results]

    results = draw_panel(is_moved=False)
    reasons = set(REFUSALS[design].values())
    for note in driver.nodes("note"):
        is_refusal = any(re.search(reason, note["text"]) for reason in reasons)
        assert note["tone"] == "info" or (note["tone"] == "warning" and is_refusal), note["text"]
    if name in RESULT_VIEWS:
        assert results or driver.text
    for result, moved in zip(results, draw_panel(is_moved=True), strict=True):
        if states_condition(result) and name not in PANELS_AT_THE_MEAN:
            assert not moved.equals(result)


@pytest.mark.slow
@for_each_design
def test_pins_exports_and_files_keep_the_design_and_the_values(get_session, design):
    session = get_session(design)
    set_covariates(session, design, is_moved=True)
    state = deserialize_state(serialize_state(session.state))
    assert state.model == state.pins[0].scenario.model == MODELS[design]
    assert (state.network, state.view) == (session.network, session.state.view)

    session.wait(include_pins=True)
    expected = session.fit.effects(covariates=COVARIATE_VALUES.get(design)).to_ratios()
    forest = Driver(mw.widgets.Effects(session), sample=False)
    forest.use("outcome", "All")
    shown = forest.panel.draw().results[0].result
    for _, rows in shown.groupby("scenario"):
        assert list(rows["median"]) == pytest.approx(list(expected["median"]))
    driver = Driver(mw.widgets.Export(session), sample=False)
    draws = session.fit.draws(covariates=COVARIATE_VALUES.get(design))
    assert driver.use("draws").splitlines()[2] == draws.to_csv(index=False).splitlines()[2]
    assert ("with_covariates" in driver.use("script")) == (design in COVARIATE_VALUES)
