"""The result of `mw.compare`."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial

import pandas as pd

from mmtc_widgets.analysis.effects.comparison import compare_effects
from mmtc_widgets.analysis.effects.relative import (
    MOMENT_COLUMNS,
    QUANTILE_COLUMNS,
    EffectScale,
    describe_unbounded_effects,
)
from mmtc_widgets.analysis.effects.relative_chart import build_comparison_chart, format_series_name
from mmtc_widgets.analysis.effects.relative_table import (
    PREDICTIVE_NOTE,
    build_effects_layout,
    omit_default_options,
)
from mmtc_widgets.analysis.summary import DEFAULT_LEVEL, describe_level
from mmtc_widgets.network import Network
from mmtc_widgets.network.labels import LABEL_KINDS, Labels, find_label_conflicts
from mmtc_widgets.network.messages import Message
from mmtc_widgets.tables import (
    Call,
    Column,
    Result,
    add_effect_scale,
    create_result,
    get_provenance,
)
from mmtc_widgets.tables.covariate_notes import describe_covariates
from mmtc_widgets.tables.provenance import format_provenance
lazy from mmtc_widgets.inference.posterior import Posterior


def build_comparison_table(
    posteriors: Mapping[str, Posterior],
    comparator: str | None = None,
    *,
    outcome: str | Sequence[str] | None = None,
    scale: EffectScale = "log",
    level: float = DEFAULT_LEVEL,
    predictive: bool = False,
) -> Result:
    """Build the effects of several named fits, with one forest plot.

    Parameters
    ----------
    posteriors : mapping
        The fits by name.
    comparator, outcome, scale, level, predictive
        As for `mw.compare`.
    """
    compute = partial(
        compare_effects, posteriors, comparator, outcome=outcome, level=level, predictive=predictive
    )
    tables = {
        name: add_effect_scale(table, posteriors[name].network, ratio=scale == "ratio")
        for name, table in compute(scale=scale).items()
    }
    frame = _concatenate_scenarios(tables)
    provenance = {name: get_provenance(posteriors[name]) for name in tables}
    if any(provenance.values()):
        labels = {name: format_provenance(each) for name, each in provenance.items()}
        frame["scenario_provenance"] = frame["scenario"].map(labels)
    # The chart's caption carries the labels that every fit has.
    common = frozenset.intersection(*(get_provenance(each) for each in posteriors.values()))
    return create_result(
        frame,
        title="Scenarios",
        layout=[
            *build_effects_layout(level, Column("scenario", "Fit")),
            Column("scenario_provenance", "Caveats", is_detail=True),
        ],
        call=Call.to_function(
            "compare",
            dict(posteriors),
            comparator=comparator,
            outcome=outcome,
            **omit_default_options(scale=scale, level=level, predictive=predictive),
        ),
        notes=[
            *_build_scenario_notes(posteriors, tables),
            *describe_unbounded_effects(frame, next(iter(posteriors.values())).network.labels),
            *describe_level(level),
            *[PREDICTIVE_NOTE] * predictive,
        ],
        effect_columns=QUANTILE_COLUMNS,
        log_only_columns=MOMENT_COLUMNS,
        chart=partial(
            build_comparison_chart,
            network=merge_outcomes([each.network for each in posteriors.values()]),
            level=level,
            series_names={
                name: format_series_name(name, provenance[name] - common) for name in tables
            },
        ),
        chart_rows=frame if scale == "log" else _concatenate_scenarios(compute()),
    )


def merge_outcomes(networks: Sequence[Network]) -> Network:
    """Return the first network, with the measure and direction of outcomes that only others have.

    Its labels also cover the treatments and outcomes that only others have.

    Parameters
    ----------
    networks : sequence of Network
        At least one network.
    """
    merged = networks[0]
    for outcome in (each for network in networks[1:] for each in network.outcome_settings):
        if outcome.name not in merged.outcomes:
            merged = merged.add_outcome(
                outcome.name, measure=outcome.measure, better=outcome.better
            )
    labels = _merge_labels(networks)
    return merged if labels == merged.labels else replace(merged, labels=labels)


def _merge_labels(networks: Sequence[Network]) -> Labels:
    """Return each name's label in the first of `networks` that has the name, unless ambiguous."""
    labels = networks[0].labels
    for kind in LABEL_KINDS:
        names = dict.fromkeys(networks[0].get_label_keys(kind))
        for network in networks[1:]:
            added = dict.fromkeys(n for n in network.get_label_keys(kind) if n not in names)
            labels = labels.update(kind, network.labels.select(kind, added).get_mapping(kind))
            names |= added
        conflicts = find_label_conflicts(labels.get_mapping(kind), names)
        labels = labels.update(kind, dict.fromkeys(conflicts))
    return labels


def _concatenate_scenarios(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    frame = pd.concat(tables.values(), ignore_index=True)
    frame.insert(0, "scenario", [name for name, rows in tables.items() for _ in range(len(rows))])
    return frame


def _build_scenario_notes(
    posteriors: Mapping[str, Posterior], included: Collection[str]
) -> list[str]:
    """Return sentences on the fits that are left out, and the warnings of the others."""
    notes = []
    names_by_warning: dict[str, list[str]] = {}
    for name, posterior in posteriors.items():
        diagnostics = posterior.diagnostics
        if name not in included:
            notes.append(f"{name} is left out, as it lacks the comparator.")
            continue
        warnings = describe_covariates(posterior)
        if not posterior.is_preview:
            has_failed = diagnostics.finished and not diagnostics.converged
            warnings += [*[diagnostics.message] * has_failed, *diagnostics.notes]
        for warning in warnings:
            names_by_warning.setdefault(warning, []).append(name)
    return notes + [
        Message(t"{', '.join(names)}: {text}") for text, names in names_by_warning.items()
    ]
