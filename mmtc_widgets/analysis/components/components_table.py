"""The results of `Fit` on components, packages and additivity."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

import pandas as pd

from mmtc_widgets.analysis.components.additivity import run_additivity_tests
from mmtc_widgets.analysis.components.packages import (
    add_to_comparator,
    compute_package_effects,
    get_component_comparator,
    require_components,
)
from mmtc_widgets.analysis.consistency.inconsistency_table import TEST_LAYOUT
from mmtc_widgets.analysis.effects.relative import (
    MOMENT_COLUMNS,
    QUANTILE_COLUMNS,
    describe_rows,
    describe_unbounded_effects,
)
from mmtc_widgets.analysis.effects.relative_chart import build_effects_chart
from mmtc_widgets.analysis.effects.relative_table import omit_default_options
from mmtc_widgets.analysis.model_fit.deviance import compare_dic
from mmtc_widgets.analysis.notes import SIGNIFICANCE_LEVEL, format_p_value
from mmtc_widgets.analysis.p_value_chart import build_p_value_chart
from mmtc_widgets.analysis.refits import describe_variant_problems, resolve_variant
from mmtc_widgets.analysis.summary import DEFAULT_LEVEL, describe_level
from mmtc_widgets.charts.base import Chart
from mmtc_widgets.model import Model
from mmtc_widgets.network import Labels
from mmtc_widgets.tables import (
    COMPARATOR_GROUP,
    OUTCOME_GROUP,
    Call,
    Column,
    Interval,
    Result,
    add_effect_scale,
    create_result,
)
from mmtc_widgets.tables.covariate_notes import get_changed_covariates
lazy from mmtc_widgets.inference.posterior import Posterior


def get_ordinary_model(model: Model) -> Model:
    """Return the model with an effect for each treatment in place of its components.

    Parameters
    ----------
    model : Model
        A model of additive components.
    """
    return model.replace(effects="symmetric")


def build_components_table(posterior: Posterior, *, level: float = DEFAULT_LEVEL) -> Result:
    """Build each component's effect, with its forest plot.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    level : float
        As for `Fit.compute_component_effects`.
    """
    require_components(posterior)
    components = {add_to_comparator(posterior, name): name for name in posterior.design.components}
    comparator = get_component_comparator(posterior)
    rows = compute_package_effects(posterior, components, comparator, level)
    call = Call.to_method(
        posterior, "compute_component_effects", **omit_default_options(level=level)
    )
    return _create_effects_result(posterior, rows, call, level, components)


def build_packages_table(
    posterior: Posterior,
    packages: str | Iterable[str],
    comparator: str | None = None,
    *,
    level: float = DEFAULT_LEVEL,
) -> Result:
    """Build the effects of packages of components, with their forest plot.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    packages, comparator, level
        As for `Fit.compute_package_effects`.
    """
    require_components(posterior)
    names = [packages] if isinstance(packages, str) else list(packages)
    baseline = posterior.evidence.treatments[0] if comparator is None else comparator
    rows = compute_package_effects(posterior, names, baseline, level)
    call = Call.to_method(
        posterior,
        "compute_package_effects",
        names,
        comparator=comparator,
        **omit_default_options(level=level),
    )
    return _create_effects_result(posterior, rows, call, level)


def build_additivity_table(posterior: Posterior, ordinary: Posterior | None = None) -> Result:
    """Build the tests of additivity, with both models' DIC.

    Parameters
    ----------
    posterior : Posterior
        The fit of additive components.
    ordinary : Posterior, optional
        The fit with an effect for each treatment. By default it is sampled here.
    """
    require_components(posterior)
    ordinary = resolve_variant(posterior, get_ordinary_model(posterior.model), ordinary, "ordinary")
    tests = run_additivity_tests(posterior, ordinary)
    dic = compare_dic({"additive": posterior, "ordinary": ordinary}).set_index("model")["dic_total"]
    difference = dic["additive"] - dic["ordinary"]
    return create_result(
        tests,
        title="Additivity",
        layout=TEST_LAYOUT,
        call=Call.to_method(posterior, "check_additivity", ordinary=ordinary),
        notes=[
            _describe_test(tests),
            f"The additive model's DIC is {abs(difference):.1f} "
            f"{'higher' if difference > 0 else 'lower'} than the ordinary one's; lower is better.",
            *describe_variant_problems(ordinary, "Ordinary model"),
        ],
        chart=partial(_build_additivity_chart, labels=posterior.network.labels)
        if tests["df"].any()
        else None,
        states_covariates=False,
    )


def _create_effects_result(
    posterior: Posterior,
    rows: pd.DataFrame,
    call: Call,
    level: float,
    components: Mapping[str, str] | None = None,
) -> Result:
    """Describe packages' rows. `components` maps each package to the component that it adds."""
    kind = "component" if components else "package"
    labels = posterior.network.labels
    is_tried = rows.groupby("treatment")["studies"].transform("sum") > 0
    notes = describe_rows(
        "Not estimable, as the studies do not separate it from other components",
        rows,
        (~rows["estimable"]).tolist(),
        labels,
    )
    if untried := dict.fromkeys(rows.loc[rows["estimable"] & ~is_tried, "treatment"]):
        names = ", ".join(map(labels.format_package, untried))
        notes.insert(0, f"No study has an arm of just this, so it rests on additivity: {names}.")
    if get_changed_covariates(posterior):
        notes.insert(
            0,
            "Slopes apply once to a whole package, so components add up only at the covariates' "
            "means.",
        )
    frame = rows.rename(columns={"treatment": kind})
    if components:
        frame[kind] = frame[kind].map(components)
        if not posterior.design.inactive_component:
            comparator = labels.format_package(get_component_comparator(posterior))
            notes.insert(0, f"Each row is the effect of adding a component to {comparator}.")
    return create_result(
        add_effect_scale(frame, posterior.network),
        title=f"Effects of {kind}s",
        layout=[
            OUTCOME_GROUP,
            COMPARATOR_GROUP,
            Column(kind, format=labels.format_package),
            Interval(level=level),
            Column("studies"),
        ],
        call=call,
        notes=[*notes, *describe_unbounded_effects(rows, labels), *describe_level(level)],
        effect_columns=QUANTILE_COLUMNS,
        log_only_columns=MOMENT_COLUMNS,
        chart=partial(build_effects_chart, network=posterior.network, level=level),
        chart_rows=rows,
    )


def _describe_test(tests: pd.DataFrame) -> str:
    """Describe the first row, which covers all outcomes."""
    test = tests.iloc[0]
    if not test["df"]:
        return (
            "Additivity cannot be tested: the ordinary model identifies no effect that the "
            "components could fail to match."
        )
    summary = f"χ² = {test['statistic']:.1f} on {test['df']} df, {format_p_value(test['p'])}"
    if test["p"] < SIGNIFICANCE_LEVEL:
        return f"The packages' effects differ from the sums of their components ({summary})."
    return (
        f"There is no evidence against additivity ({summary}). "
        "With few studies of each package, this test can miss a real interaction."
    )


def _build_additivity_chart(tests: pd.DataFrame, labels: Labels, **size: Any) -> Chart:
    return build_p_value_chart(
        map(labels.format_outcome, tests["outcome"]), tests["p"], "interaction", **size
    )
