"""Names a pin by what distinguishes it from the document as it was opened."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import count

from mmtc_widgets.model_labels import (
    PRESET_LABELS,
    find_preset,
    format_model,
    list_model_changes,
)
from mmtc_widgets.network import DataError, Network
from mmtc_widgets.network.messages import capitalize_first
from mmtc_widgets.session.named_models import find_model_label
from mmtc_widgets.session.renames import Rename, rename_in_state
from mmtc_widgets.session.state import Scenario, State

_MAX_DIFFERENCE_COUNT = 2  # a longer name does not fit in a legend
_MAX_LISTED_NAME_COUNT = 2  # more studies or treatments are counted instead


def create_pin_name(state: State, initial: State, renames: Sequence[Rename] = ()) -> str:
    """Return a name for the current scenario that no pin has, such as "Without Kendrick 1999".

    Parameters
    ----------
    state : State
        The state to pin.
    initial : State
        The document as it was opened. If nothing differs from it, the name is the model's label.
    renames : sequence of Rename
        The renames since it was opened, which are not differences.
    """
    for rename in renames:
        with suppress(DataError):  # `initial` has both names
            initial = rename_in_state(initial, rename)
    differences = [
        *_list_model_differences(state, initial),
        *_list_data_differences(initial.network, state.network),
    ]
    if (hiding := format_hiding(state.scenario)) != format_hiding(initial.scenario):
        differences.append(hiding or "nothing hidden")
    if state.seed != initial.seed:
        differences.append(f"seed {state.seed}")
    if (omitted_count := len(differences) - _MAX_DIFFERENCE_COUNT) > 1:
        differences[_MAX_DIFFERENCE_COUNT:] = [f"{omitted_count} more changes"]
    label = find_model_label(state, state.model)
    name = ", ".join(differences) or label or format_model(state.model, state.network)
    if not (label and name.startswith(label)):
        name = capitalize_first(name)
    used = {pin.name for pin in state.pins}
    numbered = (f"{name} ({number})" for number in count(2))
    return name if name not in used else next(each for each in numbered if each not in used)


def format_hiding(scenario: Scenario) -> str:
    """Return what a scenario's mechanism hides, such as "30% hidden (MNAR)", or "" if nothing.

    Parameters
    ----------
    scenario : Scenario
        The scenario.
    """
    mechanism = scenario.mechanism
    if mechanism is None or not mechanism.is_active:
        return ""
    amount = "results" if mechanism.share is None else f"{100 * mechanism.share:.3g}%"
    return f"{amount} hidden ({mechanism.rule.label})"


def _list_model_differences(state: State, initial: State) -> list[str]:
    if state.model == initial.model:
        return []
    if label := find_model_label(state, state.model):
        return [label]
    if preset := find_preset(state.model, state.network):
        return [PRESET_LABELS[preset]]
    changes = list_model_changes(initial.model, state.model, state.network.labels)
    if len(changes) > _MAX_DIFFERENCE_COUNT:  # as after an edit to another preset
        return [format_model(state.model, state.network)]
    return changes


def _list_data_differences(old: Network, new: Network) -> list[str]:
    differences = []
    old_records = {study.name: study for study in old.records}
    before = [name for name in old.studies if old.is_on(name)]
    after = [name for name in new.studies if new.is_on(name)]
    for word, first, second in (("without", old, new), ("with", new, old)):
        if treatments := sorted(second.off_treatments - first.off_treatments):
            names = [new.labels.format_treatment(name) for name in treatments]
            differences.append(f"{word} {_format_names(names, 'treatments')}")
    for word, studies, others in (("without", before, {*after}), ("with", after, {*before})):
        if names := [name for name in studies if name not in others]:
            differences.append(f"{word} {_format_names(names, 'studies')}")
    for word, first, second in (("without", old, new), ("with", new, old)):
        if results := sorted(second.off_results - first.off_results):
            names = [f"{new.labels.format_outcome(name)} in {study}" for study, name in results]
            differences.append(f"{word} {_format_names(names, 'results', limit=1)}")
    edited = [
        study.name
        for study in new.records
        if study.name in old_records and study.results != old_records[study.name].results
    ]
    if edited:
        differences.append(f"{_format_names(edited, 'studies')} edited")
    return differences


def _format_names(names: Sequence[str], plural: str, limit: int = _MAX_LISTED_NAME_COUNT) -> str:
    return " and ".join(names) if len(names) <= limit else f"{len(names)} {plural}"
