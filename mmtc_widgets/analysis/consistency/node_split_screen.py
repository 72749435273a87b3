"""Approximate node-splits by least squares, with the heterogeneity estimated under each split."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
lazy from scipy import special

from mmtc_widgets.analysis.consistency.heterogeneity import GlsInputs
from mmtc_widgets.analysis.consistency.split_design import build_split_contrasts, build_split_model
from mmtc_widgets.analysis.consistency.split_rows import SplitEstimate
from mmtc_widgets.analysis.consistency.splits import MultiArmRule, Split, validate_multi_arm_rule
from mmtc_widgets.analysis.gls import build_weight_matrix, fit_gls
from mmtc_widgets.array_types import Booleans, Floats
from mmtc_widgets.inference.blas import limit_blas_threads
from mmtc_widgets.inference.zero_cells import compute_bounded_space
from mmtc_widgets.model.design import build_design
from mmtc_widgets.model.evidence import find_direct_rows, separate_other_arms
from mmtc_widgets.model.margins import build_margins
from mmtc_widgets.network.evidence import Evidence
lazy from mmtc_widgets.inference.posterior import Posterior

# Makes the normal equations regular, in units of the outcome's scale. It is flat in effect.
_EFFECT_PRIOR_SD = 1000.0


class _NormalEquations(NamedTuple):
    """One outcome's restricted likelihood at each SD of a grid. Each term sums over studies."""

    precision: Floats  # (grid, term, term)
    score: Floats  # (grid, term)
    constant: Floats  # (grid,): the log determinants and the weighted sum of squares


def approximate_splits(
    posterior: Posterior, inputs: GlsInputs, splits: Sequence[Split], multi_arm: MultiArmRule
) -> Iterator[SplitEstimate]:
    """Yield each split under the normal approximation, with no refit.

    The correlations are the fit's. Each between-study SD is estimated again under the split, with
    the fit's prior.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    inputs : GlsInputs
        Its `GlsInputs.from_posterior`.
    splits : sequence of Split
        From `select_splits`.
    multi_arm : {"apart", "whole"}
        See `MultiArmRule`.
    """
    validate_multi_arm_rule(multi_arm)
    evidence = inputs.evidence
    unsplit = build_design(evidence, inputs.model)
    # No row of the unsplit evidence uses the direct term, which follows the other effect terms.
    terms = np.insert(unsplit.rows, len(unsplit.effect_terms), 0, axis=1)
    equations = {
        outcome: _build_normal_equations(inputs, outcome, evidence, terms, np.array(True))
        for outcome in inputs.list_heterogeneous_outcomes()
    }
    has_boundary_counts = build_margins(evidence, posterior.model).get_boundary_side().any()
    for requested in splits:
        pair = requested.treatment, requested.comparator
        is_direct = find_direct_rows(evidence, *pair)
        rows, source_rows = evidence, np.arange(len(is_direct))
        if multi_arm == "apart":
            rows, source_rows = separate_other_arms(evidence, *pair)
        model = build_split_model(inputs.model, evidence.treatments, requested, multi_arm)
        design = build_design(rows, model)
        contrasts, split = build_split_contrasts(design, requested)
        if not split.outcomes:
            yield SplitEstimate.from_confounded_split(requested)
            continue
        sd = np.zeros(len(evidence.outcomes))
        for outcome, total in equations.items():
            # Only the direct studies change, so the cost does not grow with the other studies.
            old = _build_normal_equations(inputs, outcome, evidence, terms, is_direct)
            new = _build_normal_equations(
                inputs, outcome, rows, design.rows, is_direct[source_rows]
            )
            changed = _NormalEquations(
                *(a - b + c for a, b, c in zip(total, old, new, strict=True))
            )
            sd[outcome] = inputs.estimate_sd(
                outcome, _compute_restricted_deviance(changed, evidence.scale[outcome])
            )
        weight = build_weight_matrix(rows, inputs.components.replace_between_sd(sd))
        fit = fit_gls(design.build_matrix(), weight, rows.y)
        direct, indirect = design.flatten_contrasts(contrasts)[:, split.outcomes]
        covariance = fit.multiply_covariance(direct - indirect) @ (direct - indirect).T
        z = (direct - indirect) @ fit.estimate / np.sqrt(covariance.diagonal())
        is_unbounded = np.zeros(len(z), bool)
        if has_boundary_counts:
            with limit_blas_threads():
                is_bounded = compute_bounded_space(design).contains(contrasts)
            is_unbounded = ~is_bounded.all(axis=0)[split.outcomes]
        yield SplitEstimate(
            split,
            _summarize_normal(direct @ fit.estimate, fit.multiply_covariance(direct) @ direct.T),
            _summarize_normal(
                indirect @ fit.estimate, fit.multiply_covariance(indirect) @ indirect.T
            ),
            covariance,
            p=2 * special.ndtr(-abs(z)),
            is_unbounded=is_unbounded,
            is_converged=posterior.diagnostics.converged,
            confounded_outcomes=tuple(m for m in requested.outcomes if m not in split.outcomes),
        )


def _build_normal_equations(
    inputs: GlsInputs, outcome: int, evidence: Evidence, terms: Floats, is_selected: Booleans
) -> _NormalEquations:
    """Eliminate the baselines from one outcome's selected rows, in closed form, at each SD."""
    rows = (evidence.outcome == outcome) & is_selected
    _, starts, study = np.unique(evidence.study[rows], return_index=True, return_inverse=True)
    variance = evidence.variance[rows] + inputs.get_sd_grid(outcome)[:, None] ** 2 / 2
    weights = 1 / variance[..., None]
    totals = np.add.reduceat(weights, starts, axis=1)
    # The cross-products of the terms and y, each centered within its study.
    columns = np.c_[terms[rows], evidence.y[rows]]
    centered = columns - (np.add.reduceat(weights * columns, starts, axis=1) / totals)[:, study]
    with limit_blas_threads():
        products = (weights * centered).mT @ centered
    log_determinant = np.log(variance).sum(axis=1) + np.log(totals).sum(axis=(1, 2))
    return _NormalEquations(
        products[:, :-1, :-1], products[:, :-1, -1], log_determinant + products[:, -1, -1]
    )


def _compute_restricted_deviance(equations: _NormalEquations, scale: float) -> Floats:
    """Compute −2 log restricted likelihood on the grid, for an outcome with this scale."""
    precision, score, constant = equations
    precision = precision + np.eye(score.shape[1]) / (_EFFECT_PRIOR_SD * scale) ** 2
    with limit_blas_threads():
        explained = (score * np.linalg.solve(precision, score[..., None])[..., 0]).sum(axis=1)
        return np.asarray(constant + np.linalg.slogdet(precision).logabsdet - explained)


def _summarize_normal(mean: Floats, covariance: Floats) -> dict[str, Floats]:
    sd = np.sqrt(covariance.diagonal())
    half_width = special.ndtri(0.975) * sd
    return {"mean": mean, "sd": sd, "lower": mean - half_width, "upper": mean + half_width}
