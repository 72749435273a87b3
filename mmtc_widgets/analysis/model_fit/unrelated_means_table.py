"""The result of `Fit.compare_deviance`."""

from functools import partial

import numpy as np

from mmtc_widgets.analysis.model_fit.deviance import compare_dic
from mmtc_widgets.analysis.model_fit.unrelated_means import (
    NOTABLE_DEVIANCE_DIFFERENCE,
    compare_row_deviance,
    get_counterpart_model,
)
from mmtc_widgets.analysis.model_fit.unrelated_means_chart import build_deviance_comparison_chart
from mmtc_widgets.analysis.notes import format_names
from mmtc_widgets.analysis.refits import describe_variant_problems, resolve_variant
from mmtc_widgets.tables import OUTCOME_GROUP, Call, Column, Result, create_result
lazy from mmtc_widgets.inference.posterior import Posterior

_LAYOUT = (
    OUTCOME_GROUP,
    Column("study"),
    Column("treatment"),
    Column("consistency", "Deviance assuming consistency"),
    Column("unrelated", "With unrelated means"),
    Column("difference", is_detail=True),
)


def build_deviance_comparison_table(posterior: Posterior, other: Posterior | None = None) -> Result:
    """Build each data point's deviance under consistency and under unrelated mean effects.

    Parameters
    ----------
    posterior : Posterior
        A fit of either model.
    other : Posterior, optional
        A fit of the other one. By default it is sampled here.
    """
    other = resolve_variant(posterior, get_counterpart_model(posterior.model), other, "other")
    is_unrelated = posterior.model.effects == "unrelated"
    consistent, unrelated = (other, posterior) if is_unrelated else (posterior, other)
    rows = compare_row_deviance(consistent, unrelated)
    fits = {"Assuming consistency": consistent, "With unrelated means": unrelated}
    dic = compare_dic(fits).set_index("model")
    totals = [
        f"{name}: residual deviance {dic['residual_deviance'][name]:.1f}, "
        f"DIC {dic['dic'][name]:.1f}{_describe_sds(fit)}."
        for name, fit in fits.items()
    ]
    improved = rows.loc[rows["difference"] > NOTABLE_DEVIANCE_DIFFERENCE, "study"].unique()
    notes = [
        " ".join(totals),
        f"Results that fit clearly better with unrelated means are in: {format_names(improved)}."
        if len(improved)
        else "No result fits clearly better with unrelated means, which would put it far below "
        "the line.",
    ]
    if consistent.model.effects == "additive":
        notes.append("The first model also assumes additivity, so a gap may come from either.")
    if len(np.unique(posterior.evidence.outcome)) > 1:
        notes.append("A point's deviance is that of its outcome alone.")
    return create_result(
        rows,
        title="Deviance against deviance",
        layout=_LAYOUT,
        call=Call.to_method(posterior, "compare_deviance", other=other),
        notes=[*notes, *describe_variant_problems(other, "The other fit")],
        scales=dict.fromkeys(("consistency", "unrelated", "difference"), "residual deviance"),
        chart=partial(build_deviance_comparison_chart, labels=posterior.network.labels),
        states_covariates=False,
    )


def _describe_sds(posterior: Posterior) -> str:
    """List the median between-study SDs, into which a consistency model can absorb a conflict."""
    if "sigma" not in posterior.chains or "V" in posterior.chains:
        return ""
    medians = np.median(posterior.draws("sigma"), axis=0)
    outcomes, labels = posterior.evidence.outcomes, posterior.network.labels
    parts = (
        f"{median:.2f}" + f" for {labels.format_outcome(name)}" * (len(outcomes) > 1)
        for name, median in zip(outcomes, medians, strict=True)
    )
    return f", between-study SD {', '.join(parts)}"
