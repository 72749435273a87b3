import json
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mmtc_widgets as mw
from mmtc_widgets.model import resolve_model
from mmtc_widgets.model.selection.mechanisms import Mechanism
from mmtc_widgets.session import Session, State
from mmtc_widgets.widgets import Linked, Panel
from mmtc_widgets.widgets.colouring import assign_study_colours
from mmtc_widgets.widgets.display import draw_when_finished, render_html
from mmtc_widgets.widgets.registry import ALL_PANELS, get_panel_class
from mmtc_widgets.widgets.testing import Driver
from tests.chart_support import get_shown_spec, list_x_domains

NET = mw.datasets.poison()


def create_session(network=NET, model="achana-2b"):
    return Session(network, model, background=False)


def create_driver_without_sampling(panel):
    return Driver(panel, sample=False)


def get_view_props(driver, view):
    drawing = driver.panel.draw()
    return next(
        json.loads(drawing.parts[n["props"]]) for n in drawing.list_nodes() if n.get("view") == view
    )


def list_errors(driver):
    return [node["text"] for node in driver.nodes("note") if node["tone"] == "error"]


@pytest.fixture(scope="module")
def fitted_session():
    shared = create_session()
    Driver(mw.widgets.Effects(shared))
    return shared


@pytest.mark.parametrize("name", ALL_PANELS)
@pytest.mark.slow
def test_every_panel_draws_alone_and_explains_its_controls(fitted_session, name):
    driver = create_driver_without_sampling(get_panel_class(name)(fitted_session))
    nodes = driver.panel.draw().list_nodes()
    assert len(nodes) > 1 and not list_errors(driver)
    assert all(node["help"] for node in nodes if "help" in node and node["type"] != "fold")
    ids = [node["id"] for node in nodes if "id" in node and node["type"] != "box"]
    assert len(ids) == len(set(ids))
    json.dumps(nodes[0], allow_nan=False)


@pytest.mark.slow
def test_only_visible_panels_compute_and_tabs_can_be_hidden(fitted_session):
    driver = create_driver_without_sampling(
        mw.Explorer(fitted_session, panels=["Network", "Effects", "Sampler"])
    )

    def list_tabs():
        return [n["options"] for n in driver.nodes("select") if n["style"] == "tabs"]

    assert list_tabs() == [["Evidence"], ["Which works?", "Can I trust it?", "What if?"]]
    assert {n["name"] for n in driver.nodes("box") if "name" in n} == {
        *("Explorer", "NetworkView", "StudyGrid", "Effects")
    }
    driver.use("file", "Choose views")
    driver.use("tab-shown:Can I trust it?", False)
    driver.use("shown:What if?", [])
    driver.use("close")
    assert list_tabs() == [["Evidence"], ["Which works?"]]
    fitted_session.set_view("Explorer.hidden_views", [])
    with pytest.raises(ValueError, match="Ranks"):
        mw.Explorer(NET, panels=["Rnaks"])
    with pytest.raises(ValueError, match="within"):
        Linked(NET, controls=["witin"])


@pytest.mark.slow
def test_switching_the_reference_off_reports_the_effects_that_are_not_estimable():
    driver = Driver(mw.Explorer(create_session()))
    assert "no studies link" not in driver.text
    driver.use("graph", {"action": "switch", "names": ["UC"]})
    assert "no effect against it is estimable" in driver.text
    assert "can no longer be estimated" in driver.text
    driver.use("comparator", "Education")
    assert not list_errors(driver)
    driver.panel.network = NET.switch_off(NET.studies)
    assert "nothing to fit" in list_errors(driver)[0]
    driver.use("all-on")
    assert driver.nodes("status")[0]["phase"] == "converged"


@pytest.mark.slow
def test_a_refused_prior_keeps_the_last_fit_marked_out_of_date():
    driver = Driver(mw.Explorer(create_session()))
    driver.use("controls", "Model")
    driver.use("within", -0.8)
    assert "valid correlation matrix" in list_errors(driver)[0]
    assert driver.nodes("status")[0]["text"] == "Out of date"
    assert driver.panel.model.name == "achana-2b" and driver.panel.session.snapshot.latest_posterior
    driver.use("keep")
    assert driver.nodes("status")[0]["phase"] == "converged" and not list_errors(driver)


def test_the_graph_edits_treatments():
    driver = create_driver_without_sampling(mw.widgets.NetworkView(create_session()))
    driver.use("graph", {"action": "move", "names": ["E"], "to": [0.4, 7]})
    driver.use("graph", {"action": "open", "names": ["E"]})
    driver.use("rename", "<b>Talk</b>")
    driver.use("reference")
    assert get_view_props(driver, "graph")["nodes"][0]["name"] == "<b>Talk</b>"
    assert get_view_props(driver, "graph")["nodes"][0]["at"] == [0.4, 1]
    driver.use("rename", "UC")
    assert list_errors(driver) and "<b>Talk</b>" in driver.panel.network.treatments
    driver.use("graph", {"action": "open", "names": ["E+HV"]})
    driver.use("merge", "Education + inspection")
    driver.use("graph", {"action": "open", "names": ["FE"]})
    driver.use("remove")
    expected = NET.rename_treatment("E", "<b>Talk</b>").with_reference("<b>Talk</b>")
    assert driver.panel.network == expected.merge_treatments(["E+HSI", "E+HV"]).remove_treatment(
        "FE"
    )


def test_an_edge_lists_its_studies_and_multi_arm_trials_show():
    driver = create_driver_without_sampling(mw.widgets.NetworkView(create_session()))
    arms = NET.to_frame().groupby("study")["treatment"].agg(frozenset)
    graph = get_view_props(driver, "graph")
    names = [node["name"] for node in graph["nodes"]]
    assert {frozenset(names[k] for k in d) for d in graph["designs"]} == {
        a for a in arms if len(a) > 2
    }
    for edge in graph["edges"]:
        assert edge["studies"] == sum({names[k] for k in edge["ends"]} <= a for a in arms)
    driver.use("graph", {"action": "open", "names": ["UC", "E"]})
    assert {n["label"] for n in driver.nodes("toggle")} == set(arms[arms == {"UC", "E"}].index)
    driver.use("study-Gielen 2007", False)
    assert driver.panel.network == NET.switch_off("Gielen 2007")


def test_a_network_is_built_from_an_empty_one():
    assert "nothing to fit" in create_session(mw.Network(), "default").wait().message
    driver = create_driver_without_sampling(mw.Explorer(create_session(mw.Network())))
    for name in ("Placebo", "Drug"):
        driver.use("new-treatment")
        driver.use("name", name)
    driver.use("graph", {"action": "connect", "names": ["Drug", "Placebo"]})
    driver.use("events", [0, 1, 123])
    for size in (20, 1000):
        driver.use("size", size)
    frame = driver.panel.network.to_frame()
    assert frame[["treatment", "events", "n"]].values.tolist() == [
        ["Placebo", 500, 1000],
        ["Drug", 246, 1000],
    ]
    assert "1 imagined trial" in driver.text and not list_errors(driver)


def test_the_grid_distinguishes_off_hidden_and_set_aside_results():
    lone = NET.remove_result("Gielen 2007", "medicines", "E")
    mechanism = Mechanism("mcar")
    state = State(lone.switch_off("Nansel 2002", outcome="medicines"), mw.Model(), mechanism)
    driver = create_driver_without_sampling(
        mw.widgets.NetworkView(Session(state, background=False))
    )
    cells = {row[0]: row[2] for row in get_view_props(driver, "grid")["rows"]}
    assert cells["Gielen 2007"][::2] == "a-" and cells["Nansel 2002"][0] == "o"
    hidden = {
        (s, o)
        for s, row in cells.items()
        for o, c in zip(NET.outcomes, row, strict=True)
        if c == "h"
    }
    assert hidden == set(mechanism.hidden(state.network)) != set()
    assert "Set aside" in driver.text


def test_numbers_are_coloured_by_thirds_and_rare_categories_together():
    years = NET.set_column("year", {study: 1990 + i for i, study in enumerate(NET.studies[1:])})
    assert list(assign_study_colours(years, "year").legend) == [
        *("1990 to 1996", "1997 to 2003", "2004 to 2010", "(not given)")
    ]
    sites = assign_study_colours(
        NET.set_column("site", {study: study for study in NET.studies}), "site"
    )
    assert list(sites.groups.values()).count("(other)") == 17
    assert len(set(sites.legend.values())) == 6


@settings(max_examples=40)
@given(st.sampled_from(list(mw.PRESETS)), st.data())
def test_every_prior_control_gives_a_valid_model_or_a_model_error(preset, data):
    panel = get_panel_class(
        data.draw(st.sampled_from(["WithinStudy", "BetweenStudy", "EffectPriors"]))
    )
    driver = create_driver_without_sampling(panel(create_session(model=preset)))
    driver.panel.session.set_view(f"{driver.panel.name}.advanced", True)
    for _ in range(8):
        node = data.draw(st.sampled_from([*driver.nodes("select"), *driver.nodes("slider")]))
        values = node.get("options") or [node["low"], node["high"]]
        driver.use(node["id"], data.draw(st.sampled_from(values)))
        assert not driver.nodes("note")
        resolve_model(driver.panel.model, NET)


def test_the_slider_moves_the_priors_mean_and_returns_to_the_preset():
    driver = create_driver_without_sampling(
        Linked(create_session(), controls="within", show="CopulaCloud")
    )
    driver.use("within", 0.5)
    assert (driver.panel.model.within.mean, driver.panel.model.within.sd) == pytest.approx(
        (0.5, 0.1)
    )
    assert "Kendall's tau is 0.33" in driver.text
    driver.use("within", 0)
    assert driver.panel.model.name == "achana-2b"


def test_the_cloud_shows_claytons_tail():
    model = mw.Model.preset("liu-mmtc").replace(strength=2)
    driver = create_driver_without_sampling(
        Linked(create_session(model=model), controls="strength", show="CopulaCloud")
    )
    assert "Kendall's tau is 0.50" in driver.text
    assert f"{2**-0.5:.2f} lower, 0.00 upper" in driver.text


class Counter(Panel):
    needs_fit = False

    def render(self, ui, live):
        size = ui.number("size", "Size", 1, help="How many.")
        ui.text(str(ui.job("run", "Run", lambda _: 12 / size, help="Divide.", inputs=size)))


def test_a_job_runs_on_request_and_its_result_is_dropped_when_its_inputs_change():
    driver = create_driver_without_sampling(Counter(create_session()))
    driver.use("run")
    assert "12.0" in driver.text
    driver.panel.network = NET.switch_off("Gielen 2007")
    assert "12.0" not in driver.text
    driver.use("size", 0)
    driver.use("run")
    assert "ZeroDivisionError" in list_errors(driver)[0]


@pytest.mark.slow
def test_saved_settings_of_the_wrong_type_do_not_break_a_panel(fitted_session):
    view = dict.fromkeys(["comparator", "Explorer.results", "Explorer.hidden", "Counter.size"], 1e9)
    state = replace(fitted_session.state, view=view | {"Counter.size": "many", "colour_by": ["x"]})
    for kind in (mw.Explorer, Counter):
        assert not create_driver_without_sampling(kind(Session(state, background=False))).nodes(
            "note"
        )


@pytest.mark.slow
def test_without_a_browser_the_static_output_is_drawn_in_python():
    network = NET.with_labels(treatments={"E": "<i>E</i>"})
    explorer = mw.Explorer(create_session(network))
    explorer.network = network.with_reference("E").switch_off(treatment="E")
    html = render_html(draw_when_finished(explorer))
    assert html.count("data:image/svg+xml") == 2
    assert "&lt;i&gt;E" in html and "<i>" not in html


def test_a_table_of_participants_sets_the_within_study_prior():
    driver = create_driver_without_sampling(mw.widgets.WithinStudy(create_session()))
    driver.use("advanced", True)
    people = "medicines,other_products\n" + "1,1\n0,0\n" * 75 + "1,0\n0,1\n" * 25
    driver.use("participants", "people.csv", people.encode())
    assert driver.panel.model.within.get("medicines", "other_products").median == pytest.approx(
        0.5, abs=0.01
    )


@pytest.mark.slow
def test_the_axes_are_fixed_during_a_drag():
    driver = Driver(Linked(create_session(model="achana-1"), controls="sd"))
    driver.use("sd-prior", "Fixed")

    def get_ticks():
        return list_x_domains(get_shown_spec(driver, -1))

    before = get_ticks()
    driver.use("sd-value", 3)
    assert get_ticks() == before and json.loads(driver.nodes("chart")[-1]["data"]["arrows"])
    driver.panel.session.end_gesture()
    assert get_ticks() != before


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"strength": 2}, {"strength": 2}),  # Kendall's tau is ½ at θ = 2 in both families
        ({"strength": 0.3, "strength_scale": "tau"}, {"strength": 0.3, "strength_scale": "tau"}),
        ({"strength": -0.2}, {}),  # Gumbel's has no negative dependence
    ],
)
def test_another_copula_keeps_a_fixed_kendalls_tau(before, after):
    session = mw.Session(
        mw.datasets.poison(), mw.Model(copula="clayton", **before), background=False
    )
    Driver(mw.widgets.Linked(session, controls="copula", show=[]), sample=False).use(
        "copula", "Gumbel"
    )
    assert session.model == mw.Model(copula="gumbel", **after)


@pytest.mark.parametrize(
    ("control", "option"),
    [("file", "Reset"), ("data", mw.datasets.EXAMPLES["liu_simulated"].title)],
)
def test_errors_are_cleared_by_reset_and_by_opening_other_data(control, option):
    driver = create_driver_without_sampling(mw.Explorer(create_session()))
    driver.use("graph", {"action": "open", "names": ["E"]})
    driver.use("rename", "UC")
    driver.panel.session.set_model_error("This prior was refused.")
    assert len(list_errors(driver)) == 2
    driver.use(control, option)
    assert not list_errors(driver)
