"""Python source that rebuilds a network. Users' text enters it only through `repr`."""

import math
import pprint
from contextlib import suppress
from dataclasses import replace
from typing import Any

from mmtc_widgets import datasets
from mmtc_widgets.network import DataError, Labels, Network
from mmtc_widgets.network.labels import LABEL_KINDS

FROM_FRAME = "mw.Network.from_frame"
"""The start of an expression that needs pandas imported as `pd`."""


def generate_data_source(network: Network) -> str:
    """Return the simplest expression that gives a network's data.

    Parameters
    ----------
    network : Network
        A network with nothing switched off.
    """
    poison = datasets.poison()
    if network == replace(poison, labels=network.labels):
        return f"mw.datasets.poison(){_generate_label_call(poison.labels, network.labels)}"
    # Sorted by outcome, since some priors depend on the order in which the outcomes first appear.
    frame = network.to_frame().sort_values(
        "outcome", key=lambda names: names.map(network.outcomes.index), kind="stable"
    )
    options: dict[str, Any] = {"reference": network.reference, "better": network.better}
    if set(network.measures.values()) != {"log_odds"}:
        options["measure"] = network.measures
    if network.simulated:
        options["simulated"] = True
    if network.truth:
        options["truth"] = network.truth
    with suppress(DataError):
        if _get_contents(Network.from_frame(frame, **options)) == _get_contents(network):
            rows = "".join(
                f"        {tuple(map(_to_literal, row))!r},\n" for row in frame.to_numpy(object)
            )
            table = f"pd.DataFrame([\n{rows}    ], columns={list(frame.columns)!r})"
            label_call = _generate_label_call(Labels(), network.labels)
            return f"{FROM_FRAME}(\n    {table},\n    {_format_options(options)},\n){label_call}"
    # Rows cannot hold a study, treatment or outcome that has no results, every order of them,
    # or the marks on unreported results.
    saved = pprint.pformat(network.to_dict(), width=100, sort_dicts=False)
    return f"mw.Network.from_dict(\n{saved}\n)"


def _generate_label_call(before: Labels, after: Labels) -> str:
    """Return the call of `with_labels` that leads from `before` to `after`, or "" if they agree."""
    changes = {}
    for kind in LABEL_KINDS:
        old, new = before.get_mapping(kind), after.get_mapping(kind)
        if changed := [name for name in {**old, **new} if old.get(name) != new.get(name)]:
            changes[f"{kind}s"] = {name: new.get(name) for name in changed}
    return f".with_labels({_format_options(changes)})" if changes else ""


def generate_switch_calls(network: Network) -> list[str]:
    """Return the method calls that lead from `network.all_on()` to `network`.

    Parameters
    ----------
    network : Network
        The network.
    """
    hidden = network.off_results & network.hidden_results
    switches: list[dict[str, Any]] = [
        {kind: sorted(names)}
        for kind, names in (("study", network.off_studies), ("treatment", network.off_treatments))
        if names
    ]
    for outcome in network.outcomes:
        studies = [study for study, name in network.off_results - hidden if name == outcome]
        if studies:
            switches.append({"study": sorted(studies), "outcome": outcome})
    calls = [f"switch_off({_format_options(switch)})" for switch in switches]
    return [*calls, f"hide_results({sorted(hidden)!r})"] if hidden else calls


def _format_options(options: dict[str, Any]) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in options.items())


def _get_contents(network: Network) -> object:
    unreported = {study.name: (study.unmeasured, set(study.sizes)) for study in network.records}
    return unreported, network.treatments, network.outcome_settings


def _to_literal(value: object) -> object:
    if isinstance(value, float):
        return None if math.isnan(value) else int(value) if value.is_integer() else float(value)
    return value
