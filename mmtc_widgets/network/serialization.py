"""Conversion of a network to and from JSON types. Loading validates every entry."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from mmtc_widgets.network.data import NetworkData
from mmtc_widgets.network.errors import DataError, Problem, raise_if_problems
from mmtc_widgets.network.label_edits import set_labels
from mmtc_widgets.network.limits import check_count
from mmtc_widgets.network.measures import parse_measure
from mmtc_widgets.network.messages import format_words
from mmtc_widgets.network.study import (
    NUMERIC_FIELDS,
    RESERVED_COLUMNS,
    ArmSize,
    Outcome,
    Result,
    Study,
    normalize_column_value,
)
from mmtc_widgets.network.validation import find_name_problems, find_study_problems, parse_direction

_JSON_TYPE_NAMES: dict[type, str] = {
    str: "text",
    list: "a list",
    dict: "an object",
    bool: "true or false",
}


def serialize_network(network: NetworkData) -> dict[str, Any]:
    """Convert a network to JSON types.

    Parameters
    ----------
    network : NetworkData
        The network, including what is switched off.
    """
    data = {
        "name": network.name,
        "simulated": network.simulated,
        "reference": network.reference,
        "treatments": list(network.treatment_order),
        "outcomes": [outcome._asdict() for outcome in network.outcome_settings],
        "studies": [_serialize_study(study) for study in network.records],
        "truth": list(map(list, network.true_effects)),
        "off": {
            "studies": sorted(network.off_studies),
            "treatments": sorted(network.off_treatments),
            "results": sorted(map(list, network.off_results)),
        },
    }
    optional = {
        "hidden": sorted(map(list, network.hidden_results & network.off_results)),
        "labels": network.labels.to_dict(),
        "notices": list(map(format_words, network.reading_notices)),
    }
    return data | {key: value for key, value in optional.items() if value}


def _serialize_study(study: Study) -> dict[str, Any]:
    results = [
        {"treatment": result.treatment, "outcome": result.outcome, **result.numbers}
        for result in study.results
    ]
    required = {"name": study.name, "arms": list(study.arms), "results": results}
    optional = {
        "columns": dict(study.columns),
        "correlations": list(map(list, study.correlations)),
        "imagined": study.imagined,
        "unmeasured": list(study.unmeasured),
        "sizes": [
            {field: value for field, value in size._asdict().items() if value is not None}
            for size in study.sizes
        ],
    }
    return required | {key: value for key, value in optional.items() if value}


def require_type[T](kind: type[T], value: object) -> T:
    """Return a parsed JSON value if it has the expected type, or raise `TypeError`.

    Parameters
    ----------
    kind : type
        `str`, `list`, `dict` or `bool`.
    value : object
        The value to check.
    """
    if not isinstance(value, kind):
        actual = "nothing" if value is None else f"“{str(value)[:40]}”"
        raise TypeError(f"expected {_JSON_TYPE_NAMES[kind]} but found {actual}")
    return value


def parse_strings(value: object) -> tuple[str, ...]:
    """Return a parsed JSON list of strings as a tuple, or raise `TypeError`.

    Parameters
    ----------
    value : object
        The value to check.
    """
    return tuple(require_type(str, item) for item in require_type(list, value))


def _parse_triples(value: Any) -> tuple[tuple[str, str, float], ...]:
    return tuple(
        (require_type(str, first), require_type(str, second), float(number))
        for first, second, number in value
    )


def _parse_result(data: Mapping[str, Any]) -> Result:
    return Result(
        require_type(str, data["treatment"]),
        require_type(str, data["outcome"]),
        *[None if (value := data.get(field)) is None else float(value) for field in NUMERIC_FIELDS],
    )


def _parse_size(data: Mapping[str, Any], arms: tuple[str, ...]) -> ArmSize:
    if (treatment := require_type(str, data["treatment"])) not in arms:
        raise ValueError(f"a size is given for “{treatment}”, which is not one of its study's arms")
    n, exposure = (None if data.get(f) is None else float(data[f]) for f in ("n", "exposure"))
    return ArmSize(treatment, n, exposure)


def _parse_study(data: Mapping[str, Any]) -> Study:
    columns = {key: normalize_column_value(value) for key, value in data.get("columns", {}).items()}
    arms = parse_strings(data["arms"])
    return Study(
        name=require_type(str, data["name"]),
        arms=arms,
        results=tuple(map(_parse_result, require_type(list, data["results"]))),
        columns=tuple((key, value) for key, value in columns.items() if value is not None),
        correlations=_parse_triples(data.get("correlations", [])),
        imagined=require_type(bool, data.get("imagined", False)),
        unmeasured=tuple(sorted(set(parse_strings(data.get("unmeasured", []))))),
        sizes=tuple(_parse_size(size, arms) for size in require_type(list, data.get("sizes", []))),
    )


def _parse_outcome(data: Mapping[str, Any]) -> Outcome:
    name = require_type(str, data["name"])
    return Outcome(name, parse_measure(data["measure"]), parse_direction(data.get("better")))


def deserialize_network[T: NetworkData](network_class: type[T], data: Mapping[str, Any]) -> T:
    """Build and validate a network from the output of `serialize_network`.

    Counts under "log_ratio" are accepted, so that a saved file opens whole. They are refused by
    `Evidence.require_poolable` when the network is fitted.

    Parameters
    ----------
    network_class : type
        The class to instantiate.
    data : mapping
        Parsed JSON, from any source.
    """
    try:
        for kind in ("studies", "treatments", "outcomes"):
            check_count(kind, len(require_type(list, data[kind])))
        off = data.get("off", {})
        off_results = map(parse_strings, off.get("results", []))
        hidden_results = map(parse_strings, data.get("hidden", []))
        network = network_class(
            records=tuple(map(_parse_study, data["studies"])),
            treatment_order=parse_strings(data["treatments"]),
            outcome_settings=tuple(map(_parse_outcome, data["outcomes"])),
            reference=require_type(str, data["reference"]),
            off_studies=frozenset(parse_strings(off.get("studies", []))),
            off_treatments=frozenset(parse_strings(off.get("treatments", []))),
            off_results=frozenset((study, outcome) for study, outcome in off_results),
            name=require_type(str, data.get("name", "")),
            simulated=require_type(bool, data.get("simulated", False)),
            true_effects=_parse_triples(data.get("truth", [])),
            hidden_results=frozenset((study, outcome) for study, outcome in hidden_results),
            reading_notices=parse_strings(data.get("notices", [])),
        )
        saved = require_type(dict, data.get("labels", {}))
        changes = set_labels(network, saved.get("treatments"), saved.get("outcomes"))
        network = replace(network, **changes)
    except DataError:
        raise
    except KeyError as error:
        raise DataError(
            t"The saved network is damaged: the entry {error.args[0]!r} is missing."
        ) from None
    except (TypeError, ValueError, AttributeError, OverflowError) as error:
        raise DataError(f"The saved network is damaged: {error}.") from None
    raise_if_problems(list(_find_network_problems(network)))
    return network


def _find_network_problems(network: NetworkData) -> Iterator[Problem]:
    check_count("study columns", len(network.study_columns))
    declared = {
        "study": network.studies,
        "treatment": network.treatment_order,
        "outcome": network.outcomes,
    }
    used = {
        "study": {*network.off_studies, *(study for study, _ in network.off_results)},
        "treatment": set(network.off_treatments),
        "outcome": {outcome for _, outcome in network.off_results},
    }
    if network.reference or network.treatment_order:
        used["treatment"].add(network.reference)
    for study in network.records:
        used["treatment"].update(study.arms)
        used["outcome"].update(study.unmeasured)
        used["outcome"].update(study.results_by_outcome, *(pair for *pair, _ in study.correlations))
    for kind, names in declared.items():
        yield from find_name_problems(kind, dict.fromkeys(names, ""))
        if len(set(names)) < len(names):
            yield Problem(f"One {kind} is listed twice. Remove or rename one of the two.")
        for name in sorted(used[kind] - set(names)):
            yield Problem(f"The {kind} “{name}” is used but not listed. Add it to the list.")
    for name in set(network.study_columns) & set(RESERVED_COLUMNS):
        yield Problem(f"A study column cannot be called “{name}”. Rename it.")
    measures = network.measures
    for study in network.records:
        keys = {result.key for result in study.results}
        if len(keys) < len(study.results) or not {arm for arm, _ in keys} <= set(study.arms):
            message = "Each result must belong to one of its arms, and appear once."
            yield Problem(message, f"Study “{study.name}”")
        elif study.results_by_outcome.keys() <= measures.keys():
            yield from find_study_problems(study, measures)
