"""Which edits keep the draws, and how renames, Reset and Open reach the rest of the state."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mmtc_widgets as mw
from mmtc_widgets.inference import approximate_posterior
from mmtc_widgets.network.drafts import Arm, Column, Drafts
from mmtc_widgets.session import State
from mmtc_widgets.session.fit_cache import MAX_CACHED_FITS
from mmtc_widgets.session.fit_request import FitRequest, relabel_posterior

NET = mw.datasets.poison()
OTHER = mw.datasets.poison().remove_study(NET.studies[5:]).with_name("Other")
LABEL_EDITS = {
    "direction": lambda net: net.with_better({"medicines": "lower"}),
    "network name": lambda net: net.with_name("Home"),
    "reference name": lambda net: net.rename_treatment("UC", "Usual care"),
    "outcome name": lambda net: net.rename_outcome("medicines", "z"),
    "study column": lambda net: net.set_column("year", {"Clamp 1998": 1998}),
    "study name": lambda net: net.rename_study("Clamp 1998", "C"),
}


def build_state(treatment="UC", outcome="medicines", study="Clamp 1998"):
    """Build a state in which every part refers to these names."""
    network = NET.rename_treatment("UC", treatment).rename_outcome("medicines", outcome)
    drafts = Drafts(cells={Arm(study, treatment): {Column("events", outcome): "many"}})
    return State(
        network.rename_study("Clamp 1998", study),
        mw.Model(copula="gaussian", flip=outcome, strength={(outcome, "pcc_number"): 0.2}),
        layout={treatment: (0.5, 0.5)},
        view={
            "comparator": treatment,
            "outcome": outcome,
            "pair": f"{outcome} and pcc_number",
            "NodeSplit.pair": f"E v {treatment}",
            "JointRanks.without": [outcome],
            f"Risks.baseline:{treatment}:{outcome}": 20,
            "Explorer.results": "Ranks",
        },
        drafts=drafts.to_dict(),
    )


@pytest.mark.parametrize("name", LABEL_EDITS)
def test_an_edit_that_changes_no_posterior_keeps_the_draws(session, sampler, name):
    session.pin()
    chains = session.snapshot.posterior.chains
    session.network = LABEL_EDITS[name](NET)
    snapshot = session.snapshot
    assert (snapshot.phase, snapshot.previous_posterior) == ("converged", None)
    assert snapshot.posterior.network == session.network
    assert snapshot.posterior is session.snapshot.posterior
    (pinned,) = snapshot.pinned_fits
    assert pinned.posterior.chains is snapshot.posterior.chains is chains
    assert pinned.posterior.evidence.treatments == session.network.treatments
    assert pinned.posterior.evidence.outcomes == session.network.outcomes
    assert len(sampler.started) == 1


def test_requests_with_different_posteriors_have_different_keys():
    model = mw.Model(copula="clayton", flip="medicines")
    networks = [
        NET,
        NET.with_reference("E"),
        NET.switch_off("Clamp 1998"),
        NET.switch_off("Clamp 1998", outcome="medicines"),
        NET.set_result("Clamp 1998", "UC", "medicines", events=1),
        NET.set_correlation("Clamp 1998", "medicines", "other_products", 0.3),
        NET.add_treatment("New"),
    ]
    requests = [FitRequest(network, model, 0) for network in networks]
    requests += [FitRequest(NET, model, 1), FitRequest(NET, model.replace(flip="pcc_number"), 0)]
    assert len({request.key for request in requests}) == len(requests)


def test_a_rename_during_sampling_continues_the_same_fit(session, sampler):
    sampler.running.clear()
    session.network = NET.switch_off("Clamp 1998")
    session.network = session.network.rename_outcome("medicines", "z")
    assert session.snapshot.posterior.network == NET.rename_outcome("medicines", "z")
    sampler.running.set()
    snapshot = session.wait(30)
    assert snapshot.posterior.network == session.network
    assert snapshot.previous_posterior.network == NET.rename_outcome("medicines", "z")
    assert len(sampler.started) == 2


@pytest.mark.parametrize("restore", [mw.Session.undo, mw.Session.reset])
@pytest.mark.parametrize(
    "rename",
    [lambda net: net.rename_treatment("UC", "Control"), LABEL_EDITS["outcome name"]],
)
def test_a_rename_clears_the_label_in_every_fit_until_it_is_reverted(sampler, rename, restore):
    def collect_labels():
        snapshot = session.wait(include_pins=True)
        (pin,) = snapshot.pinned_fits
        posteriors = (snapshot.posterior, snapshot.previous_posterior, pin.posterior)
        return {posterior.network.labels for posterior in posteriors}

    network = NET.with_labels(treatments={"UC": "Typed"}, outcomes={"medicines": "Typed"})
    session = mw.Session(network, "achana-2b", background=False)
    session.wait()
    session.pin()
    session.network = network.switch_off("Clamp 1998")
    session.wait()
    session.network = rename(session.network)
    assert collect_labels() == {rename(network).labels} != {network.labels}
    restore(session)
    assert collect_labels() == {network.labels}


def test_a_pin_keeps_its_draws_through_eviction_a_new_seed_and_unsubscribing(sampler):
    session = mw.Session(NET, "achana-2b", background=False)
    chains = session.wait().posterior.chains
    session.pin("First")
    session.edit("Seed", seed=5)
    for study in NET.studies[: MAX_CACHED_FITS + 2]:
        session.network = NET.switch_off(study)
        session.wait()
    snapshots = []
    session.subscribe(snapshots.append)
    session.unsubscribe(snapshots.append)
    assert session.wait(include_pins=True).pinned_fits[0].posterior.chains is chains
    session.restore_pin("First")
    assert session.wait().posterior.chains is chains


def test_pins_that_have_no_draws_are_fitted_only_on_request(sampler):
    session = mw.Session(NET, "achana-2b", background=False)
    session.pin()
    session.model = "achana-3"
    assert not session.wait().pins_finished
    assert session.wait(include_pins=True).pinned_fits[0].posterior.model.name == "achana-2b"


def test_there_are_at_most_four_pins_with_distinct_names():
    session = mw.Session(NET)
    for _ in range(4):
        session.pin()
    with pytest.raises(ValueError, match="Up to 4"):
        session.pin()
    label = "Default joint model"
    with pytest.raises(ValueError, match="name of its own"):
        session.rename_pin(label, f"{label} (2)")
    session.rename_pin(label, "First")
    session.unpin(f"{label} (2)")
    assert [pin.name for pin in session.state.pins] == ["First", f"{label} (3)", f"{label} (4)"]


def test_reset_keeps_the_pins_and_a_pin_can_be_restored():
    session = mw.Session(NET)
    session.network = NET.switch_off("Clamp 1998")
    session.pin("One off")
    session.reset()
    assert session.network == NET
    session.restore_pin("One off")
    assert session.network == NET.switch_off("Clamp 1998")


@settings(max_examples=40)
@given(
    st.lists(
        st.sampled_from(["treatment", "outcome", "study", "undo", "redo", "reset"]), max_size=8
    )
)
def test_every_part_of_the_state_has_the_same_names_after_any_renames(actions):
    session = mw.Session(build_state())
    session.pin()
    session.load(session.state, clear_history=True)

    def get_names():
        network = session.network
        study = network.studies[NET.studies.index("Clamp 1998")]
        return {"treatment": network.reference, "outcome": network.outcomes[0], "study": study}

    for step, action in enumerate(actions):
        if action in get_names():
            rename = getattr(session.network, f"rename_{action}")
            session.network = rename(get_names()[action], f"a:b\\{step}")
        else:
            getattr(session, action)()
        state, expected = session.state, build_state(**get_names())
        assert state.scenario == state.pins[0].scenario == expected.scenario
        assert (state.view, state.layout) == (expected.view, expected.layout)
        assert state.drafts == expected.drafts


def test_a_mechanism_hides_the_same_results_after_a_rename(session, sampler):
    session.edit("Hide", mechanism=mw.Mechanism("mcar", 0.4, outcome="pcc_number"))
    chains = session.wait(30).posterior.chains
    session.network = session.network.rename_outcome("pcc_number", "phone")
    study, _ = min(session.snapshot.observed_network.off_results)
    session.network = session.network.rename_study(study, "Renamed")
    assert session.state.mechanism.outcome == "phone"
    assert session.wait(30).posterior.chains is chains


def test_a_rename_to_a_name_that_a_pin_uses_is_refused():
    session = mw.Session(NET)
    session.pin("Before")
    session.network = NET.remove_treatment("FE")
    state = session.state
    with pytest.raises(mw.DataError, match="“Before” has both"):
        session.network = session.network.rename_treatment("E", "FE")
    assert session.state == state


def test_replacing_a_study_is_not_taken_for_a_rename():
    session = mw.Session(NET)
    session.pin()
    arms = {"UC": {"medicines": (1, 10)}, "E": {"medicines": (2, 10)}}
    session.network = NET.remove_study(NET.studies[-1]).add_study("New", arms)
    assert session.state.pins[0].scenario.network == NET


@pytest.mark.parametrize("action", ["edit", "undo", "reset"])
def test_a_new_reference_resets_the_comparator(action):
    session = mw.Session(NET)
    session.network = NET.with_reference("E")
    session.set_view("comparator", "FE")
    if action == "edit":
        session.network = NET.with_reference("E+HV")
    else:
        getattr(session, action)()
    assert session.state.view == {}


def test_opening_a_network_drops_drafts_and_the_settings_that_name_data():
    session = mw.Session(build_state())
    session.set_view("Effects.table", True)
    session.open_network(OTHER)
    assert session.state.view == {"Explorer.results": "Ranks", "Effects.table": True}
    assert not session.state.drafts


def test_undoing_an_open_restores_the_previous_view_and_reset_target():
    session = mw.Session(build_state())
    session.network = NET.switch_off("Clamp 1998")
    session.open_network(OTHER)
    session.undo()
    session.reset()
    assert session.state == build_state()
    session.undo()
    session.open_network(OTHER)
    session.undo()
    session.redo()
    session.network = OTHER.switch_off(OTHER.studies[0])
    session.reset()
    assert session.network == OTHER


@pytest.mark.slow
def test_real_draws_and_previews_are_relabelled_without_changing_any_estimate():
    session = mw.Session(NET, background=False)
    session.subscribe(lambda snapshot: None)
    session.pin()
    before = session.fit.effects()
    for edit_network in LABEL_EDITS.values():
        session.network = edit_network(session.network)
    pinned = mw.Fit(session.snapshot.pinned_fits[0].posterior)
    for effects in (session.fit.effects(), pinned.effects()):
        assert effects["outcome"].tolist() == before["outcome"].replace("medicines", "z").tolist()
        assert effects[["lower", "median", "upper"]].equals(before[["lower", "median", "upper"]])
    preview = approximate_posterior(NET)
    assert relabel_posterior(preview, session.network).evidence.outcomes[0] == "z"


def test_a_label_reaches_the_pins_and_the_ghost_without_a_fit_and_is_undone(session, sampler):
    def list_labels():
        snapshot = session.wait(30, include_pins=True)
        posteriors = [snapshot.previous_posterior, snapshot.pinned_fits[0].posterior]
        return {each.network.labels.format_treatment("UC") for each in (*posteriors, session.fit)}

    session.pin()
    session.network = NET.remove_treatment("E+HV")
    assert list_labels() == {"Usual care"}
    session.network = session.network.with_labels(treatments={"UC": "Control"})
    assert list_labels() == {"Control"} and len(sampler.started) == 2
    assert session.state.pins[0].scenario.network == NET.with_labels(treatments={"UC": "Control"})
    session.undo()
    assert list_labels() == {"Usual care"}
    session.redo()
    session.reset()
    assert session.state.pins[0].scenario.network == NET
