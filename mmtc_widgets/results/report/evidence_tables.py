"""The tables that describe the evidence: the network's geometry, and each study's results."""

import math
from dataclasses import replace
from statistics import NormalDist

import numpy as np
import pandas as pd

from mmtc_widgets.analysis.effects.basis import IMAGINED_SUFFIX
from mmtc_widgets.analysis.pairwise.comparisons import iterate_comparisons
from mmtc_widgets.analysis.summary import DEFAULT_LEVEL
from mmtc_widgets.model import Model
from mmtc_widgets.network import MEASURES, Network, graph
from mmtc_widgets.network.study import Result
from mmtc_widgets.tables import OUTCOME_GROUP, Column, Interval, add_effect_scale
from mmtc_widgets.tables.display import MISSING_TEXT, DisplayTable, apply_layout, display_frame

_PARTICIPANTS = Column("participants", format="{:,.0f}".format)
_GEOMETRY_LAYOUT = (
    Column("outcome"),
    Column("studies"),
    _PARTICIPANTS,
    Column("treatments"),
    Column("comparisons", "Direct comparisons"),
    Column("single", "With one study"),
    Column("multi_arm", "Multi-arm studies"),
    Column("loops", "Independent loops"),
    Column("parts", "Connected parts"),
)
_STUDY_LAYOUT = (
    OUTCOME_GROUP,
    Column("comparison", is_group=True),
    Column("study"),
    Column("treated", "First treatment"),
    Column("control", "Second treatment"),
    Interval(kind="CI"),
)


def tabulate_arms(network: Network) -> pd.DataFrame:
    """Return the study, treatment, outcome and size of each analysed result.

    Parameters
    ----------
    network : Network
        The trials. A size that is not given is NaN.
    """
    evidence, rows = network.evidence(), []
    indices = (each.tolist() for each in (evidence.study, evidence.treatment, evidence.outcome))
    for i, t, m in zip(*indices, strict=True):
        study, treatment, outcome = (
            evidence.studies[i],
            evidence.treatments[t],
            evidence.outcomes[m],
        )
        result = network.study(study).get_result(treatment, outcome)
        rows.append((study, treatment, outcome, (result and result.n) or math.nan))
    return pd.DataFrame(rows, columns=["study", "treatment", "outcome", "n"])


def count_participants(arms: pd.DataFrame) -> float:
    """Sum each arm's largest size over its outcomes. It is NaN if any arm has none.

    Parameters
    ----------
    arms : DataFrame
        Rows of `tabulate_arms`.
    """
    return float(arms.groupby(["study", "treatment"])["n"].max().sum(skipna=False))


def compute_geometry(network: Network) -> pd.DataFrame:
    """Count the studies, participants, treatments, comparisons and loops of each outcome.

    Parameters
    ----------
    network : Network
        The trials. Outcomes with no results are left out.
    """
    evidence = network.evidence()
    arms, pairs = tabulate_arms(network), graph.list_comparisons(evidence)
    components, rows = graph.label_components(evidence), []
    for index in np.unique(evidence.outcome).tolist():
        outcome = evidence.outcomes[index]
        own_arms, own_pairs = arms[arms["outcome"] == outcome], pairs[pairs["outcome"] == outcome]
        treatments = np.unique(evidence.treatment[evidence.outcome == index])
        study_counts = own_pairs.groupby(["first", "second"]).size()
        part_count = len(np.unique(components[treatments, index]))
        rows.append(
            {
                "outcome": outcome,
                "studies": own_arms["study"].nunique(),
                "participants": count_participants(own_arms),
                "treatments": len(treatments),
                "comparisons": len(study_counts),
                "single": int((study_counts == 1).sum()),
                "multi_arm": own_pairs.loc[own_pairs["arms"] > 2, "study"].nunique(),
                "loops": len(study_counts) - len(treatments) + part_count,
                "parts": part_count,
            }
        )
    return pd.DataFrame(rows)


def build_geometry_table(network: Network) -> DisplayTable:
    """Display `compute_geometry`.

    Parameters
    ----------
    network : Network
        The trials.
    """
    frame = compute_geometry(network)
    return apply_layout(frame, _GEOMETRY_LAYOUT, labels=network.labels, scales={})


def build_treatment_table(network: Network) -> DisplayTable:
    """Display each treatment's studies, participants and outcomes.

    Parameters
    ----------
    network : Network
        The trials.
    """
    groups = dict(list(tabulate_arms(network).groupby("treatment")))
    rows = [
        (name, arms["study"].nunique(), count_participants(arms), arms["outcome"].nunique())
        for name in network.treatments
        if (arms := groups.get(name)) is not None
    ]
    frame = pd.DataFrame(rows, columns=["treatment", "studies", "participants", "outcomes"])
    layout = Column("treatment"), Column("studies"), _PARTICIPANTS, Column("outcomes")
    return apply_layout(frame, layout, labels=network.labels, scales={})


def build_characteristics_table(network: Network) -> DisplayTable:
    """Display each analysed study's treatments, size and outcomes, then its study columns.

    Parameters
    ----------
    network : Network
        The trials.
    """
    labels = network.labels
    rows = [
        (
            str(name) + IMAGINED_SUFFIX * network.study(str(name)).imagined,
            "; ".join(map(labels.format_treatment, arms["treatment"].unique())),
            count_participants(arms),
            arms["outcome"].nunique(),
        )
        for name, arms in tabulate_arms(network).groupby("study", sort=False)
    ]
    frame = pd.DataFrame(rows, columns=["study", "treatments", "participants", "outcomes"])
    layout = Column("study"), Column("treatments"), _PARTICIPANTS, Column("outcomes")
    table = apply_layout(frame, layout, labels=labels, scales={})
    values = {name: network.column(name) for name in network.study_columns}
    given = display_frame(pd.DataFrame(values, list(network.evidence().studies)), digits=None)
    return replace(table, columns=[*table.columns, *given.columns])


def build_study_table(network: Network, model: Model) -> DisplayTable:
    """Display every pair of arms of every study, with the estimate that its forest plot shows.

    Parameters
    ----------
    network : Network
        The trials.
    model : Model
        Decides whether a study with no events in either arm has a corrected estimate.
    """
    score, rows = NormalDist().inv_cdf((1 + DEFAULT_LEVEL) / 2), []
    comparisons = iterate_comparisons(network, model, network.outcomes)
    for each in sorted(comparisons, key=lambda each: network.outcomes.index(each.outcome)):
        is_missing = each.is_uninformative & (model.corrected is False)
        estimates = np.where(is_missing, np.nan, each.estimates)
        limits = estimates[:, None] + np.outer(np.sqrt(each.variances), [0, -score, score])
        if MEASURES[network.measures[each.outcome]].is_ratio:
            limits = np.exp(limits)
        for name, values in zip(each.studies, limits.tolist(), strict=True):
            study, arms = network.study(name), (each.treatment, each.comparator)
            results = (_format_arm(study.get_result(arm, each.outcome)) for arm in arms)
            label = name + IMAGINED_SUFFIX * study.imagined
            rows.append((each.outcome, *arms, label, *results, *values))
    keys = ["outcome", "treatment", "comparator", "study"]
    frame = pd.DataFrame(rows, columns=[*keys, "treated", "control", "median", "lower", "upper"])
    frame = add_effect_scale(frame, network, ratio=True)
    return apply_layout(frame, _STUDY_LAYOUT, labels=network.labels, scales={})


def _format_arm(result: Result | None) -> str:
    """Return an arm's events or its mean, with its size. A contrast has no result by arm."""
    if result is None or result.kind == "contrasts":
        return MISSING_TEXT
    if result.exposure is not None:
        return f"{result.events:.7g} in {result.exposure:.7g} person-time"
    if result.events is not None:
        follow_up = "" if result.time is None else f" by time {result.time:g}"
        return f"{result.events:.7g}/{result.n:.7g}{follow_up}"
    details = {"SD": result.sd, "SE": result.se, "n": result.n}
    given = ", ".join(f"{name} {value:.5g}" for name, value in details.items() if value is not None)
    return f"{result.mean:.5g} ({given})".replace("-", "−")
