"""The results of `funnel` and `egger`."""

from collections.abc import Iterable, Sequence
from functools import partial
from statistics import NormalDist

import numpy as np
import pandas as pd

from mmtc_widgets.analysis.arguments import require_results, resolve_outcome
from mmtc_widgets.analysis.notes import format_p_cell, format_p_value, format_treatments
from mmtc_widgets.analysis.reporting_bias.egger import (
    MIN_STUDY_COUNT,
    RECOMMENDED_STUDY_COUNT,
    run_egger_tests,
)
from mmtc_widgets.analysis.reporting_bias.funnel import compute_funnel_points
from mmtc_widgets.analysis.reporting_bias.funnel_chart import (
    FunnelKind,
    build_egger_chart,
    build_funnel_chart,
    validate_funnel_kind,
)
from mmtc_widgets.network import Network
from mmtc_widgets.network.messages import Message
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
from mmtc_widgets.tables.scales import LOG_PREFIX, SCALE_COLUMN

_TOO_FEW_NOTE = f"Egger's test needs {MIN_STUDY_COUNT} or more studies of different precision."
_LOW_POWER_NOTE = f"With fewer than {RECOMMENDED_STUDY_COUNT} studies the test has little power."
_FUNNEL_LAYOUT = (
    OUTCOME_GROUP,
    Column("comparison", is_group=True),
    Column("study"),
    Interval(kind="CI"),
    Column("se", "Standard error"),
    Column("pooled", "Pooled estimate", is_detail=True),
    Column("adjusted", "Against the pooled estimate", is_detail=True),
    Column("corrected", "½ added to the counts", is_detail=True),
    Column("hidden"),
)
_EGGER_LAYOUT = (
    OUTCOME_GROUP,
    Column("comparison"),
    Column("studies"),
    Column("slope"),
    Column("p", "p-value", format=format_p_cell),
    Column("z", "z", is_detail=True),
    Column("slope_classical", "Classical slope", is_detail=True),
    Column("t", "t", is_detail=True),
    Column("p_classical", "Classical p-value", format=format_p_cell, is_detail=True),
    Column("limit", "Effect at a standard error of 0", names_scale=True, is_detail=True),
)


def funnel(
    network: Network,
    outcome: str | None = None,
    treatment: str | None = None,
    comparator: str | None = None,
    *,
    kind: FunnelKind | None = None,
    order: Sequence[str] | None = None,
    hidden: Iterable[tuple[str, str]] = (),
    egger: bool = True,
) -> Result:
    """Compute a funnel plot of each study's estimate against its standard error.

    Parameters
    ----------
    network : Network
        The data.
    outcome : str, optional
        Required if there are several.
    treatment : str, optional
        Show only its comparison with `comparator`, which then defaults to the reference.
    comparator : str, optional
        Show only the comparisons with this treatment.
    kind : {"pairwise", "contour", "adjusted"}, optional
        By default "pairwise" if a `treatment` is given, and else "adjusted".
    order : sequence of str, optional
        Every treatment, in a meaningful order such as age. Without a `comparator`, each point is a
        later treatment against an earlier one.
    hidden : iterable of (str, str)
        Pairs of a study and an outcome to draw in grey, and to leave out of `pooled` and the test.
    egger : bool
        Whether to give both forms of Egger's test in the notes, and draw the classical line.

    Returns
    -------
    Result
        One row per study and pair of arms: the `estimate` and its `se`, the comparison's
        fixed-effect estimate `pooled`, and the `adjusted` difference from it. Ratios are logs.
    """
    require_results(network)
    outcome, hidden = resolve_outcome(network, outcome), list(hidden)
    kind = kind or ("adjusted" if treatment is None else "pairwise")
    points = compute_funnel_points(
        network, outcome, treatment, comparator, order=order, hidden=hidden
    )
    validate_funnel_kind(points, kind)
    if points.empty and points.attrs["omitted_count"]:
        raise ValueError(
            Message(
                t"Every such comparison on {outcome:outcome} has 0% or 100% events in both arms."
            )
        )
    if points.empty:
        raise ValueError(Message(t"No study reports that comparison on {outcome:outcome}."))
    notes, tests = [], None
    is_one_comparison = len(points.drop_duplicates(["treatment", "comparator"])) == 1
    if egger and (kind == "adjusted" or is_one_comparison):
        tests = run_egger_tests(points, adjusted=kind == "adjusted")
        notes.append(_summarize_test(tests))
    if kind == "adjusted" and treatment is None and comparator is None:
        names = format_treatments(order or network.treatments, network.labels)
        notes.append(f"Each point is a later treatment against an earlier one in: {names}.")
    call = Call.to_function(
        "funnel",
        network,
        outcome,
        treatment=treatment,
        comparator=comparator,
        kind=kind,
        order=None if order is None else list(order),
        hidden=hidden or None,
        egger=None if egger else False,
    )
    table = pd.DataFrame(points.to_dict("series"))  # without `attrs`
    return create_result(
        add_effect_scale(table if hidden else table.drop(columns="hidden"), network),
        title="Funnel plot",
        layout=_FUNNEL_LAYOUT,
        display_rows=_convert_to_plotted_scale,
        call=call,
        notes=[*notes, *_describe_zero_cells(points)],
        provenance=[Provenance.HIDDEN] * bool(points["hidden"].any()),
        log_only_columns=("estimate", "se", "pooled", "adjusted"),
        chart=partial(build_funnel_chart, network=network, kind=kind, tests=tests),
        chart_rows=table,
    )


def egger(
    network: Network,
    outcome: str | None = None,
    treatment: str | None = None,
    comparator: str | None = None,
) -> Result:
    """Run Egger's test of funnel asymmetry on each comparison with three studies or more.

    Parameters
    ----------
    network : Network
        The data.
    outcome : str, optional
        Test only this outcome.
    treatment : str, optional
        Test only its comparison with `comparator`, which then defaults to the reference.
    comparator : str, optional
        Test only the comparisons with this treatment.

    Returns
    -------
    Result
        `slope`, `z` and `p` from a random-effects regression, as in Liu et al., and
        `slope_classical`, `t`, `p_classical` and the intercept `limit` from Egger's regression.
    """
    require_results(network)
    points = compute_funnel_points(network, outcome, treatment, comparator)
    tests = run_egger_tests(points)
    notes = [_TOO_FEW_NOTE] if tests.empty else _describe_zero_cells(points)
    if (tests["studies"] < RECOMMENDED_STUDY_COUNT).any():
        notes.insert(0, _LOW_POWER_NOTE)
    return create_result(
        add_effect_scale(tests, network),
        title="Egger's test",
        layout=_EGGER_LAYOUT,
        call=Call.to_function(
            "egger", network, outcome=outcome, treatment=treatment, comparator=comparator
        ),
        notes=notes,
        log_only_columns=("limit",),
        chart=partial(build_egger_chart, labels=network.labels),
    )


def _summarize_test(tests: pd.DataFrame) -> str:
    if tests.empty:
        return _TOO_FEW_NOTE
    test = tests.iloc[0]
    summary = (
        f"Egger's test of asymmetry on {test['studies']} estimates: {format_p_value(test['p'])} by "
        f"random-effects regression, {format_p_value(test['p_classical'])} by the classical t test."
    )
    return f"{summary} {_LOW_POWER_NOTE}" if test["studies"] < RECOMMENDED_STUDY_COUNT else summary


def _describe_zero_cells(points: pd.DataFrame) -> list[str]:
    notes = []
    if corrected_count := points["corrected"].sum():
        notes.append(
            f"{corrected_count} of {len(points)} estimates add ½ to the counts, as an arm has 0% "
            "or 100% events. With so few events a funnel can be asymmetric without any bias."
        )
    if omitted_count := points.attrs["omitted_count"]:
        notes.append(f"Omitted, with no events or only events in both arms: {omitted_count}.")
    return notes


def _convert_to_plotted_scale(points: pd.DataFrame) -> pd.DataFrame:
    """Add 95% limits, and turn log ratios into ratios. The standard error stays as it is."""
    margin = NormalDist().inv_cdf(0.975) * points["se"]
    estimate = points["estimate"]
    rows = points.assign(median=estimate, lower=estimate - margin, upper=estimate + margin)
    if rows[SCALE_COLUMN].str.startswith(LOG_PREFIX).all():
        names = ["median", "lower", "upper", "pooled", "adjusted"]
        rows[names] = np.exp(rows[names])
        rows[SCALE_COLUMN] = rows[SCALE_COLUMN].str.removeprefix(LOG_PREFIX)
    return rows
