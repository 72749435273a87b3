"""The results of `Fit.deviance`, `Fit.cpo` and `compare_models`."""

from collections.abc import Mapping

import pandas as pd

from mmtc_widgets.analysis.model_fit.deviance import compare_dic, compute_dic, has_copula_term
from mmtc_widgets.analysis.model_fit.deviance_chart import (
    NOTABLE_DIC_DIFFERENCE,
    build_cpo_chart,
    build_deviance_chart,
    build_dic_chart,
)
from mmtc_widgets.charts.scales import format_share
from mmtc_widgets.network.messages import Message
from mmtc_widgets.tables import Call, Column, Result, create_result
lazy from mmtc_widgets.inference.posterior import Posterior

_MAX_STABLE_WEIGHT = 0.25  # of one draw in a harmonic mean
_ONE_DECIMAL = "{:.1f}".format
_DEVIANCE_LAYOUT = (
    Column("study"),
    Column("points", "Data points"),
    Column("residual_deviance", format=_ONE_DECIMAL),
    Column("pd", "Effective parameters (pD)", format=_ONE_DECIMAL),
    Column("deviance", "Total deviance", format=_ONE_DECIMAL, is_detail=True),
)
_CPO_LAYOUT = (
    Column("study"),
    Column("minus_log_cpo", "Minus log CPO"),
    Column("largest_weight", "Weight of the heaviest draw", format=format_share),
)
_DIC_LAYOUT = (
    Column("model"),
    Column("deviance", "Total deviance", format=_ONE_DECIMAL),
    Column("pd", "pD", format=_ONE_DECIMAL),
    Column("dic_total", "Total DIC", format=_ONE_DECIMAL),
    Column("difference", "Above the best", format=_ONE_DECIMAL),
    Column("residual_deviance", format=_ONE_DECIMAL, is_detail=True),
    Column("dic", "DIC", format=_ONE_DECIMAL, is_detail=True),
    Column("points", "Data points", is_detail=True),
)


def build_deviance_table(posterior: Posterior, study_deviance: pd.DataFrame) -> Result:
    """Build the result of `Fit.deviance`.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    study_deviance : DataFrame
        Its `compute_study_deviance`.
    """
    sums = compute_dic(posterior, study_deviance)
    notes = [
        f"Residual deviance {sums['residual_deviance']:.1f} on {sums['points']:.0f} data "
        f"points; a model that fits has about one for each. Effective parameters (pD) "
        f"{sums['pd']:.1f}, DIC {sums['dic']:.1f}."
    ]
    if posterior.model.selection is not None:
        notes.append("These describe the reported results only, and not the pattern of reporting.")
    if has_copula_term(posterior):
        notes.append(
            "The residual deviance is that of each outcome alone. pD and DIC come from the "
            "total deviance, the copula included."
        )
    return create_result(
        study_deviance.copy(),
        title="Residual deviance",
        layout=_DEVIANCE_LAYOUT,
        call=Call.to_method(posterior, "deviance"),
        notes=notes,
        chart=build_deviance_chart,
        states_covariates=False,
    )


def build_cpo_table(posterior: Posterior, cpo: pd.DataFrame) -> Result:
    """Build the result of `Fit.cpo`.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    cpo : DataFrame
        Its `compute_cpo`.
    """
    unstable_count = (cpo["largest_weight"] > _MAX_STABLE_WEIGHT).sum()
    note = (
        "Longer bars are less well predicted, but also grow with a study's arms and outcomes. "
        f"For {unstable_count} of {len(cpo)} studies one draw supplies over a quarter of this "
        "harmonic mean, so another seed gives other values. Leaving each study out is more stable."
    )
    return create_result(
        cpo.copy(),
        title="Conditional predictive ordinates",
        layout=_CPO_LAYOUT,
        call=Call.to_method(posterior, "cpo"),
        notes=[note],
        scales={"largest_weight": "proportion"},
        chart=build_cpo_chart,
        states_covariates=False,
    )


def build_dic_table(posteriors: Mapping[str, Posterior]) -> Result:
    """Build the result of `compare_models`.

    Parameters
    ----------
    posteriors : mapping of str to Posterior
        Two or more comparable fits, by name.
    """
    notes = [
        f"Lower is better. A difference under about {NOTABLE_DIC_DIFFERENCE} is no reason to "
        "prefer either model.",
        "Total DIC counts the whole deviance. The DIC of one fit may count only the residual "
        "deviance, and then has another value.",
    ]
    for name, posterior in posteriors.items():
        diagnostics = posterior.diagnostics
        warnings = [] if diagnostics.converged else [diagnostics.message]
        notes += [Message(t"{name}: {warning}") for warning in (*warnings, *diagnostics.notes)]
    return create_result(
        compare_dic(posteriors),
        title="Models by DIC",
        layout=_DIC_LAYOUT,
        call=Call.to_function("compare_models", dict(posteriors)),
        notes=notes,
        chart=build_dic_chart,
    )
