"""The results of `node_split` and `Fit.screen_splits`."""

from collections.abc import Iterable, Sequence
from functools import partial

import pandas as pd

from mmtc_widgets.analysis.arguments import require_results
from mmtc_widgets.analysis.consistency.heterogeneity import GlsInputs, describe_adjustment
from mmtc_widgets.analysis.consistency.node_split import DEFAULT_SPLIT_ESS, fit_splits
from mmtc_widgets.analysis.consistency.node_split_chart import (
    MAX_SHOWN_COMPARISON_COUNT,
    build_split_chart,
)
from mmtc_widgets.analysis.consistency.node_split_screen import approximate_splits
from mmtc_widgets.analysis.consistency.split_rows import SOURCES, SplitEstimate, tabulate_splits
from mmtc_widgets.analysis.consistency.splits import (
    DEFAULT_MULTI_ARM_RULE,
    MultiArmRule,
    select_splits,
)
from mmtc_widgets.analysis.notes import (
    SIGNIFICANCE_LEVEL,
    format_names,
    format_p_cell,
    format_p_value,
)
from mmtc_widgets.analysis.refits import ProgressMonitor
from mmtc_widgets.inference.progress import show_progress_bar
from mmtc_widgets.model import Model, resolve_model
from mmtc_widgets.network import Network
from mmtc_widgets.tables import (
    OUTCOME_GROUP,
    Call,
    Column,
    Interval,
    Provenance,
    Result,
    add_effect_scale,
    create_result,
)
from mmtc_widgets.tables.layout import Layout
lazy from mmtc_widgets.inference.posterior import Posterior

NO_SPLITS_MESSAGE = (
    "No comparison has both direct evidence and an indirect route that avoids its own studies, "
    "so none can be split. The design-by-treatment test may still apply."
)
CHART_LIMIT_NOTE = f"The chart shows the {MAX_SHOWN_COMPARISON_COUNT} strongest conflicts."
_WHOLE_STUDY_NOTE = (
    "Multi-arm studies are kept whole, so a split can depend on which treatment is the comparator."
)
_LAYOUT: Layout = (
    OUTCOME_GROUP,
    Column("comparison"),
    # A row's `unbounded` does not say which of its two estimates is.
    *(
        Interval(each.capitalize(), each, f"{each}_lower", f"{each}_upper", unbounded="")
        for each in SOURCES
    ),
    Column("p", "p-value", format=format_p_cell),
    Column("studies", "Direct studies", is_detail=True),
    Column("joint_p", "p-value over all outcomes", format=format_p_cell, is_detail=True),
    Column("unbounded", is_detail=True),
    Column("converged", is_detail=True),
)


def node_split(
    network: Network,
    model: Model | str | None = None,
    *,
    outcome: str | None = None,
    treatment: str | None = None,
    comparator: str | None = None,
    comparisons: Iterable[tuple[str, str]] | None = None,
    multi_arm: MultiArmRule = DEFAULT_MULTI_ARM_RULE,
    seed: int = 0,
    ess: int = DEFAULT_SPLIT_ESS,
    progress: bool = True,
) -> Result:
    """Compare direct with indirect evidence, with one fit per comparison that can be split.

    On a large network, `Fit.screen_splits` shows without refitting which comparisons to choose.

    Parameters
    ----------
    network : Network
        The data.
    model : Model or str, optional
        A model or a preset's name; by default "default".
    outcome : str, optional
        Report only this outcome. Each fit still splits all outcomes.
    treatment, comparator : str, optional
        Split only the comparisons that involve these treatments, in this direction.
    comparisons : iterable of (str, str), optional
        Split only these pairs of a treatment and a comparator.
    multi_arm : {"apart", "whole"}
        The rule for a multi-arm study that holds both treatments. Taken "apart", it gives direct
        evidence only, whichever treatment is the comparator. Kept "whole", its other arms also
        count against the comparator, as indirect evidence.
    seed : int
        The seed of every fit.
    ess : int
        The target effective sample size of every fit.
    progress : bool
        Whether a slow run shows a progress bar.

    Returns
    -------
    Result
        One row per comparison and outcome. `direct` and `indirect` are posterior means, of log
        ratios or of differences. `p` is twice the probability of the less likely sign of their
        `difference`, and `joint_p` a Wald test of that difference on all `joint_df` outcomes.
    """
    require_results(network)
    model = resolve_model(model, network)
    if comparisons is not None and (treatment, comparator) != (None, None):
        raise ValueError("Give either comparisons, or a treatment and a comparator, not both.")
    pairs = [(treatment, comparator)] if comparisons is None else list(comparisons)
    if any(isinstance(pair, str) or len(pair) != 2 for pair in pairs):
        raise ValueError(f"comparisons must hold (treatment, comparator) pairs, not {pairs!r}.")
    splits = select_splits(network.evidence(), outcome, pairs)
    with show_progress_bar("Node-splitting", progress) as report_progress:
        monitor = ProgressMonitor(report_progress)
        estimates = list(
            fit_splits(
                network, model, splits, multi_arm=multi_arm, seed=seed, ess=ess, monitor=monitor
            )
        )
    return build_split_table(
        network, model, estimates, outcome=outcome, multi_arm=multi_arm, seed=seed, ess=ess
    )


def build_split_table(
    network: Network,
    model: Model,
    estimates: Sequence[SplitEstimate],
    *,
    outcome: str | None,
    multi_arm: MultiArmRule,
    seed: int,
    ess: int = DEFAULT_SPLIT_ESS,
) -> Result:
    """Build the result of `node_split`. Its call names the comparisons that it holds.

    Parameters
    ----------
    network : Network
        The data.
    model : Model
        The resolved model.
    estimates : sequence of SplitEstimate
        What `fit_splits` has yielded, which may be part of a run.
    outcome : str or None
        Keep only this outcome's rows.
    multi_arm : {"apart", "whole"}
        As given to `fit_splits`.
    seed, ess : int
        As given to `fit_splits`.
    """
    table = tabulate_splits(network.evidence(), estimates, outcome)
    pairs = list(dict.fromkeys(zip(table["treatment"], table["comparator"], strict=True)))
    call = Call.to_function(
        "node_split",
        network,
        model,
        outcome=outcome,
        comparisons=pairs,
        multi_arm=multi_arm,
        seed=seed,
        ess=ess,
    )
    notes, provenance = [_WHOLE_STUDY_NOTE] * (multi_arm == "whole"), []
    if not table["converged"].all():
        notes.append(
            f"Not converged: {format_names(_label_rows(table, network)[~table.converged])}."
        )
        provenance.append(Provenance.NOT_CONVERGED)
    confounded = _describe_confounded_splits(estimates, network, outcome)
    notes += describe_adjustment(model, network)
    return _create_split_result(table, network, "Node-splits", call, notes, provenance, confounded)


def build_screen_table(
    posterior: Posterior, inputs: GlsInputs, outcome: str | None, multi_arm: MultiArmRule
) -> Result:
    """Build the result of `Fit.screen_splits`.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    inputs : GlsInputs
        Its `GlsInputs.from_posterior`.
    outcome : str or None
        Keep only this outcome's rows.
    multi_arm : {"apart", "whole"}
        See `MultiArmRule`.
    """
    splits = select_splits(posterior.evidence, outcome)
    estimates = list(approximate_splits(posterior, inputs, splits, multi_arm))
    table = tabulate_splits(posterior.evidence, estimates, outcome)
    call = Call.to_method(posterior, "screen_splits", outcome=outcome, multi_arm=multi_arm)
    note = "These splits are approximate: they use least squares, with no refit."
    if inputs.list_heterogeneous_outcomes():
        note += " The heterogeneity is estimated again under each split."
    notes = [
        note,
        *[_WHOLE_STUDY_NOTE] * (multi_arm == "whole"),
        *describe_adjustment(inputs.model, posterior.network),
    ]
    confounded = _describe_confounded_splits(estimates, posterior.network, outcome)
    return _create_split_result(
        table,
        posterior.network,
        "Approximate node-splits",
        call,
        notes,
        [Provenance.APPROXIMATE],
        confounded,
    )


def _describe_confounded_splits(
    estimates: Iterable[SplitEstimate], network: Network, outcome: str | None
) -> list[str]:
    names, outcomes = network.treatments, network.outcomes
    rows = [
        (outcomes[index], names[estimate.split.treatment], names[estimate.split.comparator])
        for estimate in estimates
        for index in estimate.confounded_outcomes
        if outcome in (None, outcomes[index])
    ]
    if not rows:
        return []
    labels = _label_rows(
        pd.DataFrame(rows, columns=["outcome", "treatment", "comparator"]), network
    )
    return [f"Not estimable, as the split is collinear with a covariate: {format_names(labels)}."]


def _create_split_result(
    table: pd.DataFrame,
    network: Network,
    title: str,
    call: Call,
    notes: Iterable[str],
    provenance: Iterable[Provenance],
    confounded: list[str],
) -> Result:
    notes = [*_summarize_splits(table, network), *notes] if len(table) else []
    return create_result(
        add_effect_scale(table, network),
        title=title,
        layout=_LAYOUT,
        states_covariates=False,
        call=call,
        notes=[*notes, *confounded] or [NO_SPLITS_MESSAGE],
        provenance=provenance if len(table) else (),
        effect_columns=[f"{source}{end}" for source in SOURCES for end in ("", "_lower", "_upper")],
        log_only_columns=["difference", *(f"{source}_sd" for source in SOURCES)],
        chart=partial(build_split_chart, network=network),
    )


def _summarize_splits(table: pd.DataFrame, network: Network) -> list[str]:
    labels = _label_rows(table, network)
    is_unbounded = table["unbounded"]
    p_values = table["p"][~is_unbounded]
    notes = []
    if len(p_values):
        notes.append(
            f"{(p_values < SIGNIFICANCE_LEVEL).sum()} of {len(p_values)} splits have p below "
            f"{SIGNIFICANCE_LEVEL}, and chance would give about "
            f"{len(p_values) * SIGNIFICANCE_LEVEL:.1f}. "
            f"The strongest conflict is {labels[~is_unbounded].iloc[p_values.argmin()]}, "
            f"{format_p_value(p_values.min())}."
        )
    if len(table.drop_duplicates(["treatment", "comparator"])) > MAX_SHOWN_COMPARISON_COUNT:
        notes.append(CHART_LIMIT_NOTE)
    if is_unbounded.any():
        notes.append(
            "Unbounded and not counted, as they rest on an arm with 0% or 100% events, so p "
            f"depends on the prior; inspect their counts: {format_names(labels[is_unbounded])}."
        )
    return notes


def _label_rows(table: pd.DataFrame, network: Network) -> pd.Series[str]:
    labels, has_several_outcomes = network.labels, len(network.outcomes) > 1
    texts = [
        labels.format_comparison(treatment, comparator)
        + f" on {labels.format_outcome(outcome)}" * has_several_outcomes
        for treatment, comparator, outcome in table[["treatment", "comparator", "outcome"]].values
    ]
    return pd.Series(texts, table.index, dtype="str")
