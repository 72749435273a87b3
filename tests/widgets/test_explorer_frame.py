"""The Explorer's tabs, views, File menu and model menu. No test here samples."""

import json
import re

import pytest

import mmtc_widgets as mw
from mmtc_widgets.session.document import deserialize_state, serialize_state
from mmtc_widgets.widgets.frame import Size
from mmtc_widgets.widgets.registry import PANELS, select_panels
from mmtc_widgets.widgets.testing import Driver

NETWORK = mw.datasets.poison()
# The tabs of format versions 1 to 3, each with its panels in their order then.
FORMER_TABS = {
    "Network": "NetworkView",
    "Data": "Editor Outcomes Columns",
    "Missingness": "Hiding",
    "Design": "Design",
    "Effects": "Effects StudyForest Contributions League Risks BenefitHarm Components Borrowing "
    "Unreported",
    "Ranks": "Ranks JointRanks WeightedRanks NetBenefit",
    "Heterogeneity": "Heterogeneity Sweep Regression ExplainedHeterogeneity",
    "Checks": "ModelFit LeaveOneOut ModelComparison NodeSplit Consistency UnrelatedMeans "
    "Additivity Patterns Funnel TippingPoint SelectionModel",
    "Bias": "Bias RepeatedSimulation",
    "Scenarios": "Scenarios",
    "Sampler": "Sampler",
}
FORMER_CONTROL_TABS = ("Network", "Data", "Missingness", "Design")


def create_driver(source=NETWORK, **options):
    model = "achana-2b" if source is NETWORK else None
    session = mw.Session(source, model, background=False)
    return Driver(mw.Explorer(session, **options), sample=False)


def open_saved_view(view, version):
    document = json.loads(serialize_state(mw.Session(mw.Network()).state))
    return create_driver(
        deserialize_state(json.dumps(document | {"version": version, "view": view}))
    )


def list_open_titles(driver):
    return [node["label"] for node in driver.nodes("box") if node["kind"] == "body"]


def get_control(driver, key):
    nodes = driver.panel.draw().list_nodes()
    return next(node for node in nodes if node.get("id") == f"Explorer.{key}")


def get_model_label(driver):
    menu = get_control(driver, "model")
    return menu["options"][menu["value"]]


def test_every_view_is_found_by_its_title():
    driver = create_driver(mw.Network())
    assert len({entry.title for entry in PANELS.values()}) == len(PANELS)
    for entry in PANELS.values():
        driver.use("find", entry.title)
        assert entry.title in list_open_titles(driver)
    with pytest.raises(ValueError, match="League table"):
        driver.panel.open_view("Leage table")


def test_a_tab_returns_to_the_view_at_which_it_was_left():
    driver = create_driver()
    driver.use("result-view", "Net benefit")
    driver.use("results", "Can I trust it?")
    assert list_open_titles(driver) == ["Network", "Heterogeneity"]
    driver.use("result-view", "Borrowing")
    driver.use("results", "Can I trust it?")
    assert list_open_titles(driver) == ["Network", "Borrowing"]
    driver.use("results", "Which works?")
    assert list_open_titles(driver) == ["Network", "Net benefit"]


@pytest.mark.parametrize("version", [1, 2, 3])
@pytest.mark.parametrize("tab", FORMER_TABS)
def test_a_saved_view_opens_the_same_panel(tab, version):
    side = "controls" if tab in FORMER_CONTROL_TABS else "results"
    identifiers = FORMER_TABS[tab].split()
    driver = open_saved_view({f"Explorer.{side}": tab}, version)
    assert PANELS[identifiers[0]].title in list_open_titles(driver)
    for identifier in identifiers[1:]:
        driver = open_saved_view({f"Explorer.{side}": tab, f"Explorer.{tab}": identifier}, version)
        assert PANELS[identifier].title in list_open_titles(driver)


@pytest.mark.parametrize(
    ("section", "expected"),
    [
        (None, ["Within studies", "Forest plot"]),
        ("Between studies", ["Between studies", "Forest plot"]),
        ("Effects", ["Effect priors", "Forest plot"]),
        ("Sweep", ["Within studies", "Forest plot"]),
    ],
)
def test_a_saved_section_of_the_priors_opens_as_a_view(section, expected):
    driver = open_saved_view({"Explorer.controls": "Priors", "Priors.part": section}, 3)
    assert list_open_titles(driver) == expected


@pytest.mark.parametrize("hidden", [[], ["Heterogeneity"]])
def test_a_file_saved_on_the_sweep_keeps_its_result_view_and_the_sweep(hidden):
    view = {"Explorer.controls": "Priors", "Priors.part": "Sweep", "Explorer.hidden": hidden}
    driver = open_saved_view(view | {"Explorer.results": "Ranks"}, 3)
    assert list_open_titles(driver) == ["Within studies", "Ranks"]
    assert ("Bubble plot" in get_control(driver, "find")["options"]) == (not hidden)
    driver.use("results", "What if?")
    assert list_open_titles(driver) == ["Within studies", "Prior sweep"]


def test_panels_takes_former_tabs_and_new_names():
    for tab, identifiers in FORMER_TABS.items():
        assert set(select_panels([tab])) == set(identifiers.split())
    assert select_panels("Priors") == ["WithinStudy", "BetweenStudy", "EffectPriors", "Sweep"]
    assert select_panels(["Open", "Export"]) == ["Upload", "Save", "Export"]
    assert select_panels(["League", "Funnel plots"]) == ["League", "Funnel"]
    assert select_panels(["Evidence"]) == select_panels(["Network", "Data"])
    assert list_open_titles(create_driver(panels=["Ranks"])) == ["Ranks"]


def test_a_view_of_a_hidden_tab_can_be_shown_alone_and_the_choice_is_saved():
    driver = open_saved_view({"Explorer.hidden": ["Checks", "Export"]}, 3)
    assert "Export" not in get_control(driver, "file")["options"]
    driver.use("file", "Choose views")
    driver.use("shown:Can I trust it?", ["Funnel plots"])
    reopened = create_driver(deserialize_state(serialize_state(driver.panel.session.state)))
    titles = set(get_control(reopened, "find")["options"])
    assert titles >= {"Funnel plots", "Forest plot"}
    assert titles.isdisjoint({"Node-splitting", "Tipping point", "Heterogeneity", "Export"})


def test_hiding_every_view_can_be_reverted():
    driver = open_saved_view({"Explorer.hidden_views": list(PANELS)}, 4)
    assert list_open_titles(driver) == []
    driver.use("file", "Choose views")
    driver.use("tab-shown:Which works?", True)
    driver.use("close")
    assert list_open_titles(driver) == ["Forest plot"]


@pytest.mark.parametrize("width", [600, 720, 1060, 1600])
def test_results_get_the_larger_share_or_all_of_the_width(width):
    driver = create_driver()

    def list_widths():
        nodes = driver.panel.draw(size=Size(width, 550)).list_nodes()
        return [node["weight"] for node in nodes if node.get("kind") == "pane"]

    left, right = list_widths()
    assert left + right == width and right >= 1.5 * left
    driver.use("collapse")
    assert list_widths() == [width]
    driver.use("find", "Network")
    assert list_widths() == [left, right]


def test_an_empty_network_says_how_to_begin():
    driver = create_driver(mw.Network())
    assert "Begin with some studies" in driver.text
    assert not [note for note in driver.nodes("note") if note["tone"] == "error"]
    assert driver.nodes("status")[0]["text"] == "No studies"
    for key, title in [("begin-Upload", "Open"), ("begin-Editor", "Table")]:
        driver.use(key)
        assert list_open_titles(driver)[0] == title
    driver.use("begin-example")
    assert driver.panel.network == NETWORK and "Begin with" not in driver.text


def test_each_mechanism_opens_its_effect_and_one_slider_sets_the_share():
    driver = create_driver()
    driver.panel.open_view("Hide results")
    for kind in ("None", "MAR", "MNAR"):
        driver.panel.open_view("Repeated simulation")
        driver.use("kind", kind)
        assert ("Bias from hiding" in list_open_titles(driver)) == (kind != "None")
        driver.panel.open_view("Repeated simulation")
        assert [node["label"] for node in driver.nodes("slider")].count("Hidden, %") == 1
    driver.use("Hiding.share", 44)
    assert "44% hidden, as set under Missingness." in driver.text


def test_a_named_model_is_listed_pinned_saved_and_follows_a_rename():
    driver = create_driver()
    explorer = driver.panel
    explorer.model = explorer.model.replace(sd={"medicines": 0.3})
    assert get_model_label(driver) == "Joint model (Achana 2b), edited"
    driver.use("file", "Name this model")
    for refused, reason in [("Default joint model", "already named"), ("x" * 61, "at most 60")]:
        driver.use("model-label", refused)
        assert reason in driver.text
    driver.use("model-label", " my  prior ")
    driver.use("pin")
    assert explorer.session.state.pins[0].name == get_model_label(driver) == "my prior"
    driver.use("model", "Borrowing model (Achana 3)")
    explorer.network = explorer.network.rename_outcome("medicines", "drugs")

    reopened = create_driver(deserialize_state(serialize_state(explorer.session.state)))
    reopened.use("model", "my prior")
    assert reopened.panel.model == mw.Model.preset("achana-2b").replace(sd={"drugs": 0.3})
    reopened.use("file", "Name this model")
    reopened.use("model-label", "")
    assert "my prior" not in get_control(reopened, "model")["options"]


@pytest.mark.parametrize("saved", [7, {"a": 7}, {"a": {"sd": {"family": 1}}}, {"a": {"x": 1}}])
def test_damaged_model_names_are_ignored(saved):
    driver = open_saved_view({"Explorer.named_models": saved}, 4)
    assert get_model_label(driver) == "Default joint model"


def test_a_refused_toolbar_action_is_reported_and_the_frame_stays():
    driver = create_driver()
    for _ in range(5):
        driver.use("pin")
    assert "Up to 4" in driver.text and list_open_titles(driver) == ["Network", "Forest plot"]


@pytest.mark.parametrize("preset", mw.model.PRESETS)
def test_the_model_controls_use_no_python_names(preset):
    driver = create_driver()
    driver.panel.model = preset
    for key in ("WithinStudy.advanced", "EffectPriors.advanced"):
        driver.panel.session.set_view(key, True)
    for title in ("Within studies", "Between studies", "Effect priors", "Design"):
        driver.panel.open_view(title)
        for node in driver.panel.draw().list_nodes():
            texts = [node.get(field, "") for field in ("label", "help", "text")]
            text = " | ".join([*texts, *node.get("options", ())])
            assert not re.search(r"[`_]|\w\(|achana-|liu-", text), text


def test_options_with_one_label_stay_distinct_and_long_buttons_become_a_menu():
    class Choice(mw.widgets.Panel):
        needs_fit = False

        def render(self, ui, live):
            options = {1: "Same", 2: "Same", 3: "Same (2)"}
            ui.text(str(ui.select("choice", "Choice", options, help="Which.", style="buttons")))

    driver = Driver(Choice(mw.Session(NETWORK, background=False)), sample=False)
    for value, label in enumerate(driver.nodes("select")[0]["options"], start=1):
        driver.use("choice", label)
        assert driver.text == str(value)
    styles = [driver.panel.draw(size=Size(width)).list_nodes()[1]["style"] for width in (400, 100)]
    assert styles == ["buttons", "menu"]
