"""The results of `Fit.micm`, `Fit.loop_terms` and `Fit.design_by_treatment`."""

from collections import Counter, defaultdict
from functools import partial

import numpy as np
import pandas as pd
lazy import networkx as nx

from mmtc_widgets.analysis.consistency.heterogeneity import GlsInputs, describe_adjustment
from mmtc_widgets.analysis.consistency.inconsistency import (
    estimate_loop_terms,
    run_design_by_treatment_tests,
    run_micm_tests,
)
from mmtc_widgets.analysis.consistency.inconsistency_chart import build_inconsistency_chart
from mmtc_widgets.analysis.consistency.loops import build_baseline_graph
from mmtc_widgets.analysis.consistency.splits import find_splits
from mmtc_widgets.analysis.gls import get_study_designs
from mmtc_widgets.analysis.notes import (
    SIGNIFICANCE_LEVEL,
    format_outcomes,
    format_p_cell,
    format_p_value,
)
from mmtc_widgets.network import Labels
from mmtc_widgets.tables import (
    OUTCOME_GROUP,
    Call,
    Column,
    Result,
    add_effect_scale,
    create_result,
    get_effect_scale,
)
lazy from mmtc_widgets.inference.posterior import Posterior

TEST_LAYOUT = (
    Column("outcome"),
    Column("statistic", "χ²", format="{:.1f}".format),
    Column("df", "Degrees of freedom", format="{:.0f}".format),
    Column("p", "p-value", format=format_p_cell),
)
"""The layout of a chi-squared test of all outcomes and of each."""

# Under a flat prior on an SD, the posterior mean of the variance is infinite up to 3 degrees of
# freedom, and twice the sample variance at 6. Below this, the prior's upper tail dominates it.
_MIN_WITHIN_DESIGN_DF = 6


def build_micm_table(posterior: Posterior, inputs: GlsInputs) -> Result:
    """Build the result of `Fit.micm`.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    inputs : GlsInputs
        Its `GlsInputs.from_posterior`.
    """
    tests = run_micm_tests(inputs)
    untested = np.flatnonzero(tests.loc[tests["test"] == "OICM", "df"] == 0).tolist()
    subject = "Direct and indirect evidence around the loops"
    return create_result(
        tests,
        title="MICM and OICM",
        layout=[Column("test"), *TEST_LAYOUT],
        states_covariates=False,
        call=Call.to_method(posterior, "micm"),
        notes=[
            *_summarize_tests(posterior, tests, subject),
            *_explain_missing_loops(inputs, untested, posterior.network.labels),
            *describe_adjustment(inputs.model, posterior.network),
        ],
        chart=partial(build_inconsistency_chart, labels=posterior.network.labels)
        if tests["df"].any()
        else None,
    )


def build_loop_term_table(posterior: Posterior, inputs: GlsInputs) -> Result:
    """Build the result of `Fit.loop_terms`.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    inputs : GlsInputs
        Its `GlsInputs.from_posterior`.
    """
    terms, _ = estimate_loop_terms(inputs)
    labels = posterior.network.labels

    def format_path(path: str) -> str:
        return " → ".join(map(labels.format_treatment, path.split(" → ")))

    note = (
        "Omega (ω) is the direct estimate less the one by way of the treatments listed. "
        "Under consistency it lies within about twice its SD of 0."
    )
    return create_result(
        add_effect_scale(terms, posterior.network),
        title="Loop terms",
        layout=[
            OUTCOME_GROUP,
            Column("comparison"),
            Column("through", "By way of", format=format_path),
            Column("omega", "ω", names_scale=True),
            Column("sd", "SD of ω"),
        ],
        states_covariates=False,
        call=Call.to_method(posterior, "loop_terms"),
        notes=[
            note if len(terms) else "No loop has a term: the MICM test says why.",
            *describe_adjustment(inputs.model, posterior.network),
        ],
        log_only_columns=("omega", "sd"),
    )


def build_design_by_treatment_table(posterior: Posterior, inputs: GlsInputs) -> Result:
    """Build the result of `Fit.design_by_treatment`.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    inputs : GlsInputs
        Its `GlsInputs.from_posterior`.
    """
    tests, network = run_design_by_treatment_tests(inputs), posterior.network
    has_slopes = bool(inputs.model.covariates)
    notes = _summarize_tests(posterior, tests, "Studies of different sets of treatments")
    notes += _describe_prior_dependence(inputs, tests, network.labels)
    notes += describe_adjustment(inputs.model, posterior.network)
    by_outcome = tests.tail(len(network.outcomes))
    if len(untested := by_outcome.loc[by_outcome["df"] == 0, "outcome"]):
        notes.append(
            f"No test on {format_outcomes(untested, network.labels)}: no comparison there is made, "
            "directly or around a loop, by two different designs"
            f"{' beyond what the slopes need' * has_slopes}."
        )
    scales = dict.fromkeys(get_effect_scale(network, outcome) for outcome in network.outcomes)
    return create_result(
        tests,
        title="Design by treatment",
        layout=[
            *TEST_LAYOUT,
            Column("sd", "Between-study SD within designs", is_detail=True),
            Column(
                "statistic_fixed",
                "χ² without heterogeneity",
                format="{:.1f}".format,
                is_detail=True,
            ),
            Column(
                "p_fixed", "p-value without heterogeneity", format=format_p_cell, is_detail=True
            ),
        ],
        states_covariates=False,
        call=Call.to_method(posterior, "design_by_treatment"),
        notes=notes,
        scales={"sd": " or ".join(scales)},
        chart=partial(build_inconsistency_chart, labels=network.labels)
        if tests["df"].any()
        else None,
    )


def _summarize_tests(posterior: Posterior, tests: pd.DataFrame, subject: str) -> list[str]:
    """Describe the overall test in the first row, and the outcomes' own tests below it."""
    if not tests["df"].any():
        return []
    overall, by_outcome = tests.iloc[0], tests.iloc[1:]
    is_significant = overall["p"] < SIGNIFICANCE_LEVEL
    verdict = "disagree by more than chance" if is_significant else "show no clear conflict"
    notes = [
        f"{subject} {verdict}: χ² = {overall['statistic']:.1f} on {overall['df']:.0f} df, "
        f"{format_p_value(overall['p'])}."
    ]
    if not is_significant:
        notes[0] += " Such tests have little power, so this does not prove consistency."
    if len(posterior.network.outcomes) > 1:
        if len(significant := by_outcome.loc[by_outcome["p"] < SIGNIFICANCE_LEVEL, "outcome"]):
            names = format_outcomes(significant, posterior.network.labels)
            notes.append(f"Taken alone, these have p below {SIGNIFICANCE_LEVEL}: {names}.")
        if posterior.model == posterior.model.univariate():
            notes.append("The joint test takes the outcomes as independent, as this model does.")
    return notes


def _describe_prior_dependence(inputs: GlsInputs, tests: pd.DataFrame, labels: Labels) -> list[str]:
    """Name the tested outcomes with too few replicated designs to estimate the SD within them."""
    evidence, names = inputs.evidence, []
    for outcome, test_df in enumerate(tests["df"].tail(len(evidence.outcomes))):
        study_counts = Counter(get_study_designs(evidence, outcome).values())
        within_df = sum((len(design) - 1) * (count - 1) for design, count in study_counts.items())
        is_sd_estimated = np.ptp(inputs.prior_sd[:, outcome]) > 0
        if test_df and is_sd_estimated and within_df < _MIN_WITHIN_DESIGN_DF:
            names.append(evidence.outcomes[outcome])
    if not names:
        return []
    return [
        f"On {format_outcomes(names, labels)}, few studies share a design, so the SD within "
        "designs and the p-value rest on the prior. A wide prior can hide a conflict."
    ]


def _explain_missing_loops(inputs: GlsInputs, outcomes: list[int], labels: Labels) -> list[str]:
    """Say why `outcomes` have no loop term, in one sentence per distinct reason."""
    evidence = inputs.evidence
    splits = find_splits(evidence) if outcomes else []
    splittable = {outcome for split in splits for outcome in split.outcomes}
    outcomes_by_reason = defaultdict(list)
    for outcome in outcomes:
        designs = [set(design) for design in get_study_designs(evidence, outcome).values()]
        if not designs:
            reason = "no study reports it."
        elif inputs.model.covariates and nx.cycle_basis(build_baseline_graph(evidence, outcome)[1]):
            reason = "every loop is collinear with a covariate."
        elif max(map(len, designs)) == 2:
            reason = "the comparisons form no loop, so nothing can contradict them."
        else:
            common = set.intersection(*designs)
            reason = ""
            if common:
                treatment = labels.format_treatment(evidence.treatments[min(common)])
                reason = f"every study has a {treatment} arm, so "
            reason += (
                "only multi-arm studies close loops. Such a study always agrees with itself, so ω "
                "would merely repeat its prior and give a statistic near 0 whatever the data. "
                "Design by treatment can still compare such studies with others"
            )
            reason += ", and so can node-splitting." if outcome in splittable else "."
        outcomes_by_reason[reason].append(evidence.outcomes[outcome])
    return [
        f"Liu's inconsistency term ω is not identified on "
        f"{format_outcomes(names, labels)}: {reason}"
        for reason, names in outcomes_by_reason.items()
    ]
