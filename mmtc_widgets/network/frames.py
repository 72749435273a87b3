"""Conversion of a network to and from DataFrames in the long layout."""

from typing import Any

import numpy as np
import pandas as pd

from mmtc_widgets.network.arm_merging import drop_arms
from mmtc_widgets.network.assembly import Entry
from mmtc_widgets.network.data import NetworkData
from mmtc_widgets.network.errors import DataError, quote_names
from mmtc_widgets.network.study import (
    FOLLOW_UP_FIELDS,
    NUMERIC_FIELDS,
    RESERVED_COLUMNS,
    Result,
    Study,
    normalize_column_value,
)

_KEY_COLUMNS = ("study", "treatment", "outcome")
CORRELATION_PREFIX = "correlation:"
# A study column that is called like a result's field gets this header, and so stays a study column.
ESCAPED_COLUMNS = {field: f"column:{field}" for field in FOLLOW_UP_FIELDS}


def read_entries(frame: pd.DataFrame) -> list[Entry]:
    """Convert each row of a long table to an entry.

    Parameters
    ----------
    frame : DataFrame
        A table with the columns that `build_result_frame` writes.
    """
    if missing := [key for key in _KEY_COLUMNS if key not in frame.columns]:
        raise DataError(
            f"The table has no column {quote_names(missing)}. Add it, or use read_network."
        )

    def read_cells(column: str) -> list[Any]:
        if column not in frame.columns:
            return [None] * len(frame)
        return list(np.where(frame[column].isna(), np.array(None), frame[column].to_numpy(object)))

    def read_numbers(column: str) -> list[float | None]:
        try:
            return [None if value is None else float(value) for value in read_cells(column)]
        except (TypeError, ValueError) as error:
            raise DataError(f"The column “{column}” must hold numbers: {error}.") from None

    studies, treatments, outcomes = (
        ["" if value is None else str(value).strip() for value in read_cells(key)]
        for key in _KEY_COLUMNS
    )
    # Without events, columns called "exposure" and "time" are ordinary study columns.
    excluded = () if "events" in frame.columns else FOLLOW_UP_FIELDS
    numbers = [[None] * len(frame) if f in excluded else read_numbers(f) for f in NUMERIC_FIELDS]
    reserved = {*RESERVED_COLUMNS, *FOLLOW_UP_FIELDS}.difference(excluded)
    unescaped = {header: name for name, header in ESCAPED_COLUMNS.items()}
    correlations, study_columns = {}, {}
    for header in (str(column) for column in frame.columns if column not in reserved):
        if header.startswith(CORRELATION_PREFIX):
            correlations[header.removeprefix(CORRELATION_PREFIX)] = read_numbers(header)
        else:
            values = list(map(normalize_column_value, read_cells(header)))
            study_columns[unescaped.get(header, header)] = values
    imagined = read_cells("imagined")
    labels = frame.index.tolist()
    return [
        Entry(
            f"row {labels[i]}",
            studies[i],
            result,
            columns=tuple(
                (name, value)
                for name, values in study_columns.items()
                if (value := values[i]) is not None
            ),
            correlations=tuple(
                (result.outcome, other, correlation)
                for other, column in correlations.items()
                if (correlation := column[i]) is not None
            ),
            imagined=bool(imagined[i]),
        )
        for i, result in enumerate(
            map(Result._make, zip(treatments, outcomes, *numbers, strict=True))
        )
    ]


def _select_switched_on(network: NetworkData, study: Study) -> list[Result]:
    if study.name in network.off_studies:
        return []
    off_treatments = network.off_treatments
    kept = [
        result
        for outcome, group in study.results_by_outcome.items()
        if (study.name, outcome) not in network.off_results
        for result in (drop_arms(group, off_treatments) if off_treatments else group)
    ]
    return kept if len({result.treatment for result in kept}) > 1 else []


def build_result_frame(network: NetworkData) -> pd.DataFrame:
    """Build a table with one row for each switched-on arm and outcome.

    Parameters
    ----------
    network : NetworkData
        The network to convert. Numeric fields that no result uses get no column.
    """
    outcome_indices = {name: index for index, name in enumerate(network.outcomes)}
    rows = [
        (study, result)
        for study in network.records
        for result in sorted(
            _select_switched_on(network, study), key=lambda result: outcome_indices[result.outcome]
        )
    ]
    numbers = np.array([r.values for _, r in rows], float).reshape(-1, len(NUMERIC_FIELDS))
    is_used = ~np.isnan(numbers).all(axis=0) if rows else np.isin(NUMERIC_FIELDS, ("events", "n"))
    columns: dict[str, Any] = {
        "study": [study.name for study, _ in rows],
        "treatment": [result.treatment for _, result in rows],
        "outcome": [result.outcome for _, result in rows],
    }
    columns |= {field: numbers[:, j] for j, field in enumerate(NUMERIC_FIELDS) if is_used[j]}
    correlations = {
        (study.name, *pair): value
        for study in network.records
        for first, second, value in study.correlations
        for pair in ((first, second), (second, first))
    }
    for other in network.outcomes if correlations else ():
        columns[CORRELATION_PREFIX + other] = [
            correlations.get((study.name, result.outcome, other), np.nan) for study, result in rows
        ]
    for name in network.study_columns:
        values = network.column(name)
        columns[ESCAPED_COLUMNS.get(name, name)] = [values[study.name] for study, _ in rows]
    if network.imagined:
        columns["imagined"] = [study.imagined for study, _ in rows]
    return pd.DataFrame(columns)


def build_study_frame(network: NetworkData) -> pd.DataFrame:
    """Build a table with one row for each study, switched on or not.

    Parameters
    ----------
    network : NetworkData
        The network to convert.
    """
    columns: dict[str, list[Any]] = {"study": list(network.studies)}
    columns |= {name: list(network.column(name).values()) for name in network.study_columns}
    columns["imagined"] = [study.imagined for study in network.records]
    columns["on"] = [network.is_on(name) for name in network.studies]
    return pd.DataFrame(columns)
