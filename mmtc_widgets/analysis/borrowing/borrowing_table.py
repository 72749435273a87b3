"""The results of `Fit.borrowing` and `Fit.unreported`."""

from functools import partial

import pandas as pd

from mmtc_widgets.analysis.arguments import resolve_outcome
from mmtc_widgets.analysis.borrowing.borrowing_chart import (
    MAX_PLOTTED_PREDICTIONS,
    build_borrowing_chart,
    build_unreported_chart,
)
from mmtc_widgets.analysis.borrowing.interval_widths import (
    NOISE_STANDARD_ERRORS,
    UNIVARIATE_PREFIX,
    compute_borrowing,
    validate_joint_model,
)
from mmtc_widgets.analysis.borrowing.unreported import summarize_unreported
from mmtc_widgets.analysis.effects.relative import (
    MOMENT_COLUMNS,
    QUANTILE_COLUMNS,
    describe_unbounded_effects,
    get_comparator_index,
)
from mmtc_widgets.analysis.effects.relative_table import omit_default_options
from mmtc_widgets.analysis.refits import describe_variant_problems, sample_variant
from mmtc_widgets.analysis.summary import DEFAULT_LEVEL, describe_level
from mmtc_widgets.charts.scales import format_share
from mmtc_widgets.model import Model
from mmtc_widgets.model.priors import Fixed
from mmtc_widgets.model_labels import format_prior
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

_WIDTH_SCALES = dict.fromkeys(("width_change", "width_change_se"), "relative change")
_UNREPORTED_NOTE = (
    "Thick lines: the study's true effect. Thin lines: the estimate that it would have "
    "printed. Both assume that not reporting had nothing to do with the result itself."
)
_BORROWING_LAYOUT = (
    OUTCOME_GROUP,
    COMPARATOR_GROUP,
    Column("treatment"),
    Interval("Joint"),
    Interval(
        "Univariate",
        *(UNIVARIATE_PREFIX + end for end in ("median", "lower", "upper")),
        unbounded=f"{UNIVARIATE_PREFIX}unbounded",
    ),
    Column(
        "width_change", "Change in width", format=lambda change: f"{change:+z.0%}".replace("-", "−")
    ),
    Column("width_change_se", "Its Monte Carlo error", format=format_share, is_detail=True),
    Column("basis", "Evidence", is_detail=True),
)


def build_borrowing_table(
    joint: Posterior, comparator: str | None = None, *, univariate: Posterior | None = None
) -> Result:
    """Build the joint fit's effects beside the univariate fit's.

    Parameters
    ----------
    joint : Posterior
        The fit of a joint model.
    comparator : str, optional
        The treatment that effects are against; by default the reference.
    univariate : Posterior, optional
        The other fit. By default `joint.model.univariate()` is sampled here.
    """
    validate_joint_model(joint.network, joint.model)
    get_comparator_index(joint.evidence, comparator)  # refuses an unknown name before sampling
    if univariate is None:
        univariate = sample_variant(joint, joint.model.univariate())
    if univariate.model.covariates == joint.model.covariates:
        univariate = univariate.at_covariates(get_changed_covariates(joint))
    frame = compute_borrowing(joint, univariate, comparator)
    notes = [
        _describe_width_changes(frame),
        *_describe_priors(joint.model, univariate.model, joint.network.labels),
    ]
    notes += describe_variant_problems(univariate, "Univariate fit")
    return create_result(
        add_effect_scale(frame, joint.network),
        title="Borrowing",
        layout=_BORROWING_LAYOUT,
        call=Call.to_method(joint, "borrowing", comparator=comparator, univariate=univariate),
        notes=[*notes, *describe_unbounded_effects(frame, joint.network.labels)],
        scales=_WIDTH_SCALES,
        effect_columns=(*QUANTILE_COLUMNS, *(UNIVARIATE_PREFIX + end for end in QUANTILE_COLUMNS)),
        chart=partial(build_borrowing_chart, network=joint.network),
    )


def build_unreported_table(
    posterior: Posterior, outcome: str | None = None, *, level: float = DEFAULT_LEVEL
) -> Result:
    """Build the predicted effect in each study on each outcome that it did not report.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    outcome, level
        As for `Fit.unreported`.
    """
    frame = summarize_unreported(posterior, level=level)
    if outcome is not None:
        is_selected = frame["outcome"] == resolve_outcome(posterior.network, outcome)
        frame = frame[is_selected].reset_index(drop=True)
    notes = [
        _UNREPORTED_NOTE,
        *describe_unbounded_effects(frame, posterior.network.labels),
        *describe_level(level),
    ]
    if len(frame.drop_duplicates(["study", "treatment", "comparator"])) > MAX_PLOTTED_PREDICTIONS:
        notes.append(f"The chart shows the first {MAX_PLOTTED_PREDICTIONS} comparisons.")
    return create_result(
        add_effect_scale(frame, posterior.network),
        title="Unreported results",
        layout=[
            OUTCOME_GROUP,
            Column("study"),
            Column("comparison"),
            Interval("True effect", level=level),
            Interval(
                "Its estimate",
                None,
                "predictive_lower",
                "predictive_upper",
                level=level,
                kind="PrI",
                is_detail=True,
            ),
        ],
        call=Call.to_method(
            posterior, "unreported", outcome=outcome, **omit_default_options(level=level)
        ),
        notes=["No result that the fit could predict is unreported."] if frame.empty else notes,
        effect_columns=QUANTILE_COLUMNS,
        log_only_columns=MOMENT_COLUMNS,
        chart=partial(build_unreported_chart, network=posterior.network, level=level),
        states_covariates=False,
    )


def _describe_width_changes(frame: pd.DataFrame) -> str:
    """Count the intervals whose width changed by more than its Monte Carlo error."""
    change, noise = frame["width_change"], NOISE_STANDARD_ERRORS * frame["width_change_se"]
    narrower_count, wider_count = int((change < -noise).sum()), int((change > noise).sum())
    text = (
        f"Of {change.count()} intervals on all outcomes, the joint model narrows {narrower_count} "
        f"and widens {wider_count}; the other changes are within Monte Carlo error."
    )
    is_gained = (frame["univariate_basis"] == "none") & (frame["basis"] != "none")
    if is_gained.any():
        text += f" Effects that only the joint model can estimate: {is_gained.sum()}."
    return text


def _describe_priors(joint: Model, univariate: Model, labels: Labels) -> list[str]:
    """Return a note if the two models have different priors on the between-study SD."""
    if joint.sd == univariate.sd:
        return []
    return [
        "Part of each change comes from the prior on heterogeneity: "
        f"{format_prior(joint.sd or joint.between, labels)} in the joint model, and "
        f"{format_prior(univariate.sd or Fixed(0), labels)} in the univariate one."
    ]
