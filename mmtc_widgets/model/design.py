"""The linear design, which maps coefficients to each arm's mean.

A row's mean is its study's baseline + Σ rows[row, term] · coefficients[term, the row's outcome].
Consistency, node-splits, unrelated means, components and regression differ only in their terms.
"""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy import sparse

from mmtc_widgets.array_types import Booleans, Floats, Indices
from mmtc_widgets.model.evidence import find_direct_rows
from mmtc_widgets.model.settings import Model
from mmtc_widgets.network.assembly import find_control_name, is_control_name
from mmtc_widgets.network.covariate import Covariate, CovariateValue
from mmtc_widgets.network.errors import format_unknown_name
from mmtc_widgets.network.evidence import Evidence
from mmtc_widgets.network.labels import split_components

type CovariateValues = Mapping[str, CovariateValue]


class Term(NamedTuple):
    """One coefficient of each outcome."""

    kind: Literal["treatment", "component", "comparison", "direct", "slope"]
    label: str  # a treatment, a component or "C v B"; empty for a shared slope
    column: int | None = None  # a slope's index in `LinearDesign.columns`


class Column(NamedTuple):
    """A numeric covariate, or one level of a categorical covariate against its first."""

    covariate: Covariate
    label: str
    scale: Floats  # [outcome] the covariate's units per unit of the column


@dataclass(frozen=True, eq=False)
class LinearDesign:
    """The terms of a model's means, and their values in each row. `build_design` makes one.

    The effect terms come first, then each column's slopes. Contrasts have shape
    (..., outcome, term), and hold NaN where the model has no coefficient for them.

    Attributes
    ----------
    evidence : Evidence
        The rows, from `get_model_evidence`.
    model : Model
        The resolved model.
    """

    evidence: Evidence
    model: Model

    @cached_property
    def inactive_component(self) -> str | None:
        """The component whose effect is 0 under additive effects, if there is one.

        It is a control by its name, preferably the reference. Without one it is the reference,
        unless that is a package or part of one, and so may be active.
        """
        if self.model.effects != "additive":
            return None
        reference, *others = map(split_components, self.evidence.treatments)
        other_parts = [part for parts in others for part in parts]
        if len(reference) == 1 and is_control_name(reference[0]):
            return reference[0]
        if control := find_control_name([*reference, *other_parts]):
            return control
        return reference[0] if len(reference) == 1 and reference[0] not in other_parts else None

    @cached_property
    def components(self) -> tuple[str, ...]:
        """The active components, in order of first appearance; empty for other effects."""
        if self.model.effects != "additive":
            return ()
        parts = (part for name in self.evidence.treatments for part in split_components(name))
        return tuple(part for part in dict.fromkeys(parts) if part != self.inactive_component)

    @cached_property
    def comparisons(self) -> tuple[tuple[int, int], ...]:
        """Under unrelated means, the (comparator, treatment) indices of each coefficient."""
        pairs = ((arms[0], arm) for arms in self.evidence.study_arms for arm in arms[1:])
        return tuple(sorted({(min(pair), max(pair)) for pair in pairs}))

    @property
    def covariates(self) -> tuple[Covariate, ...]:
        """The covariates, with baseline risk last."""
        return self.evidence.covariates

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        """The covariates' columns."""
        return tuple(
            Column(covariate, label, covariate.scale[:, index])
            for covariate in self.covariates
            for index, label in enumerate(covariate.labels)
        )

    @cached_property
    def effect_terms(self) -> tuple[Term, ...]:
        """The terms that are not slopes."""
        names = self.evidence.treatments
        if self.model.effects == "additive":
            terms = [Term("component", name) for name in self.components]
        elif self.model.effects == "unrelated":
            terms = [Term("comparison", f"{names[k]} v {names[b]}") for b, k in self.comparisons]
        else:
            terms = [Term("treatment", name) for name in names[1:]]
        if self.model.split:
            terms.append(Term("direct", self.model.split[0]))
        return tuple(terms)

    @cached_property
    def slope_map(self) -> Floats:
        """Each treatment's weights on one column's slopes, of shape (treatment, slope)."""
        by_treatment = np.eye(len(self.evidence.treatments))[:, 1:]
        return by_treatment.sum(1, keepdims=True) if self.model.slopes == "shared" else by_treatment

    @cached_property
    def terms(self) -> tuple[Term, ...]:
        """All terms, in the order of the coefficients."""
        labels = ("",) if self.model.slopes == "shared" else self.evidence.treatments[1:]
        slopes = (Term("slope", label, c) for c in range(len(self.columns)) for label in labels)
        return (*self.effect_terms, *slopes)

    @property
    def linear_term_count(self) -> int:
        """The number of terms before the slopes on baseline risk, which multiply an unknown."""
        return len(self.terms) - int(self.slope_map.shape[1]) * self.model.has_baseline_risk

    @cached_property
    def treatment_map(self) -> Floats:
        """Each treatment's weights on the effect terms, of shape (treatment, effect term)."""
        names = self.evidence.treatments
        weights = np.zeros((len(names), len(self.effect_terms)))
        if self.model.effects == "additive":
            for treatment, name in enumerate(names):
                weights[treatment] = self._count_components(split_components(name))
        elif self.model.effects != "unrelated":
            weights[1:, : len(names) - 1] = np.eye(len(names) - 1)
        return weights

    @cached_property
    def reference_rows(self) -> Indices:
        """The row of the reference arm, of shape (study, outcome); −1 if there is none."""
        evidence, rows = self.evidence, np.flatnonzero(self.evidence.treatment == 0)
        indices = np.full((len(evidence.studies), len(evidence.outcomes)), -1)
        indices[evidence.study[rows], evidence.outcome[rows]] = rows
        return indices

    @cached_property
    def rows(self) -> Floats:
        """The terms' values, of shape (row, term). Baseline risk is at its observed value."""
        evidence = self.evidence
        return self.build_rows(evidence.study, evidence.treatment, evidence.outcome)

    @cached_property
    def digest(self) -> bytes:
        """A hash of what the design reads beyond the rows' numbers. Renaming may leave it equal."""
        names = self.evidence.treatments
        split = [names.index(name) for name in (self.model.split or ())[:2] if name in names]
        digest = hashlib.blake2b(repr((self.evidence.study_arms, split)).encode(), digest_size=16)
        digest.update(self.treatment_map.tobytes())
        for covariate in self.covariates:
            digest.update(repr(len(covariate.levels)).encode() + covariate.values.tobytes())
        return digest.digest()

    def build_rows(self, study: ArrayLike, treatment: ArrayLike, outcome: ArrayLike) -> Floats:
        """Build the terms' values for any arms, reported or not.

        Parameters
        ----------
        study, treatment, outcome : array of int
            Indices into the evidence's names. They are broadcast together.

        Returns
        -------
        ndarray, shape (..., term)
            Only differences within a study have a meaning.
        """
        study, treatment, outcome = np.broadcast_arrays(study, treatment, outcome)
        if self.model.effects == "unrelated":
            baselines = np.array([arms[0] for arms in self.evidence.study_arms], int)
            effects = self._compare_treatments(treatment, baselines[study])
        else:
            effects = self.treatment_map[treatment]
        if self.model.split:
            is_direct = self._is_direct_arm[study, treatment]
            effects = np.where(is_direct[..., None], np.eye(effects.shape[-1])[-1], effects)
        columns = self._study_columns[study, outcome]
        return self._append_slopes(effects, columns, self.slope_map[treatment])

    def build_matrix(self, eta: Floats | None = None) -> sparse.csr_array:
        """Build the design matrix over all outcomes.

        Parameters
        ----------
        eta : ndarray of shape (row,), optional
            Linear predictors that supply the baseline risks. By default they are the observed ones.

        Returns
        -------
        sparse array, shape (row, term × outcome)
            Its columns are in the order of `coefficients.ravel()`. A term that is equal in all of a
            study's arms is part of its baseline, and is 0 here.
        """
        evidence, rows = self.evidence, self.rows
        if eta is not None and self.model.has_baseline_risk:
            shift = self._compute_baseline_shift(eta, evidence.study, evidence.outcome)
            rows = rows.copy()
            rows[:, self.linear_term_count :] += shift[:, None] * self.slope_map[evidence.treatment]
        if not self.model.has_basic_design:
            # Eliminating the baselines would leave rounding error in place of these zeros.
            group = evidence.study * len(evidence.outcomes) + evidence.outcome
            _, first, group = np.unique(group, return_index=True, return_inverse=True)
            is_varying = np.zeros((len(first), rows.shape[1]), bool)
            np.logical_or.at(is_varying, group, rows != rows[first][group])
            rows = rows * is_varying[group]
        return self.spread_over_outcomes(rows, evidence.outcome)

    def compute_arm_effects(
        self, coefficients: Floats, eta: Floats | None, arms: tuple[Indices, Indices, Indices]
    ) -> Floats:
        """Compute the means of arms less their studies' baselines.

        Parameters
        ----------
        coefficients : ndarray, shape (draw, term, outcome)
            The coefficients.
        eta : ndarray of shape (draw, row), or None
            The same draws of the linear predictor. Only baseline risk needs them; where a study
            has no reference arm on an outcome, it is at its mean.
        arms : tuple of ndarray of int, each of shape (arm,)
            The study, treatment and outcome indices.

        Returns
        -------
        ndarray, shape (draw, arm)
        """
        study, treatment, outcome = arms
        matrix = self.spread_over_outcomes(self.build_rows(*arms), outcome)
        effects = (matrix @ coefficients.reshape(len(coefficients), -1).T).T
        if self.model.has_baseline_risk:
            assert eta is not None
            slopes = self.slope_map @ coefficients[:, self.linear_term_count :]
            shift = self._compute_baseline_shift(eta, study, outcome)
            effects += shift * slopes[:, treatment, outcome]
        return np.asarray(effects)

    def compute_baseline_weights(self, is_boundary: Booleans) -> Floats:
        """Return each row's weight in its study's mean, on which the baseline's prior is set.

        That is the average of the arms, so that none is special. Arms with 0% or 100% events stay
        out of it, unless there are no others. If baseline risk is a covariate, it is the reference
        arm alone.

        Parameters
        ----------
        is_boundary : ndarray of bool, shape (row,)
            Results of 0% or 100%.
        """
        evidence = self.evidence
        group = evidence.study * len(evidence.outcomes) + evidence.outcome
        is_averaged = ~is_boundary | (np.bincount(group, ~is_boundary)[group] == 0)
        if self.model.has_baseline_risk:
            has_reference = self.reference_rows[evidence.study, evidence.outcome] >= 0
            is_averaged = np.where(has_reference, evidence.treatment == 0, is_averaged)
        return np.asarray(is_averaged / np.bincount(group, is_averaged)[group])

    def compute_baselines(self, eta: Floats, study: Indices, outcome: Indices) -> Floats:
        """Return true values of reference arms on the scale of baseline risk; NaN if there is none.

        Parameters
        ----------
        eta : ndarray, shape (..., row)
            Linear predictors.
        study, outcome : ndarray of int
            Indices, which are broadcast together and replace the last axis of `eta`.
        """
        rows, evidence = self.reference_rows[study, outcome], self.evidence
        is_known = (rows >= 0) & ~evidence.is_contrast[rows]
        return np.where(is_known, eta[..., rows] + evidence.offset[rows], np.nan)

    def standardize_values(self, values: CovariateValues | None) -> Floats:
        """Return the columns at some covariate values, of shape (outcome, column).

        Parameters
        ----------
        values : mapping or None
            Values by covariate, as `Covariate.standardize_value` takes them. A covariate that is
            left out is at its mean. An unknown name or an invalid value raises `ValueError`.
        """
        values, names = {} if values is None else values, [each.name for each in self.covariates]
        if not isinstance(values, Mapping):
            raise ValueError(f"`covariates` takes a dict of values by name, not {values!r}.")
        for name in values:
            if not names:
                raise ValueError(
                    f"This model has no covariates. Fit it with `covariates=[{name!r}]` first."
                )
            if name not in names:
                raise ValueError(format_unknown_name("covariate", name, names))
        parts = [
            each.standardize_value(values[each.name]) if each.name in values else 0 * each.center
            for each in self.covariates
        ]
        return np.concatenate([np.zeros((len(self.evidence.outcomes), 0)), *parts], -1)

    def build_effect_contrasts(
        self, comparator: int = 0, values: CovariateValues | None = None
    ) -> Floats:
        """Build each treatment's contrast with a comparator, of shape (treatment, outcome, term).

        Parameters
        ----------
        comparator : int
            The comparator's index among the treatments.
        values : mapping, optional
            As for `standardize_values`.
        """
        if self.model.effects == "unrelated":
            effects = self._compare_treatments(np.arange(len(self.treatment_map)), comparator)
        else:
            effects = self.treatment_map - self.treatment_map[comparator]
        slopes = self.slope_map - self.slope_map[comparator]
        columns = self.standardize_values(values)
        return self._append_slopes(effects[:, None], columns, slopes[:, None])

    def build_package_contrast(
        self, components: Iterable[str], values: CovariateValues | None = None
    ) -> Floats:
        """Build the contrast of a package with no component, of shape (outcome, term).

        Parameters
        ----------
        components : iterable of str
            Names from `components`. No trial need have tried them together.
        values : mapping, optional
            As for `standardize_values`. Unless the slopes are shared, a package that is not one of
            the treatments has no slope, and so has an effect only at the covariates' means.
        """
        components = list(components)
        for name in components:
            if name not in (*self.components, self.inactive_component):
                raise ValueError(format_unknown_name("component", name, self.components))
        counts, columns = self._count_components(components), self.standardize_values(values)
        matches = np.flatnonzero((self.treatment_map == counts).all(1))
        slopes = self.slope_map[matches[0] if len(matches) else -1]
        if not counts.any() and not len(matches):
            slopes = 0 * slopes
        contrast = self._append_slopes(counts, columns, slopes)
        if self.model.slopes != "shared" and counts.any() and not len(matches):
            contrast[~np.isclose(columns, 0).all(1)] = np.nan
        return contrast

    def build_slope_contrasts(self, column: int) -> Floats:
        """Build each treatment's slope per unit, of shape (treatment, outcome, term).

        Parameters
        ----------
        column : int
            An index into `columns`.
        """
        columns = np.eye(len(self.columns))[column] / self.columns[column].scale[:, None]
        effects = np.zeros(len(self.effect_terms))
        return self._append_slopes(effects, columns, self.slope_map[:, None])

    def build_term_contrasts(self) -> Floats:
        """Build each term's own contrast, of shape (term, outcome, term). Slopes are per unit."""
        scale = np.ones((len(self.terms), len(self.evidence.outcomes)))
        for index, term in enumerate(self.terms):
            if term.column is not None:
                scale[index] = self.columns[term.column].scale
        return np.asarray(np.eye(len(self.terms))[:, None] / scale[..., None])

    def flatten_contrasts(self, contrasts: Floats) -> Floats:
        """Convert contrasts to vectors for `build_matrix`, of shape (..., outcome, term × outcome).

        Parameters
        ----------
        contrasts : ndarray, shape (..., outcome, term)
            From one of the `build_` methods.
        """
        flat = contrasts[..., None] * np.eye(len(self.evidence.outcomes))[:, None]
        return flat.reshape(*flat.shape[:-2], -1)

    def describe_coefficients(self, coefficients: Floats) -> dict[str, Floats]:
        """Return the chains "d" and, unless they are the same, "coefficients".

        Parameters
        ----------
        coefficients : ndarray, shape (chain, draw, term, outcome)
            In the outcomes' units.
        """
        if self.model.has_basic_design:
            return {"d": np.insert(coefficients, 0, 0.0, axis=-2)}
        d = apply_contrasts(self.build_effect_contrasts(), coefficients)
        return {"d": d, "coefficients": coefficients}

    def _count_components(self, names: list[str]) -> Floats:
        is_component = [term.kind == "component" for term in self.effect_terms]
        counts = [names.count(term.label) for term in self.effect_terms]
        return np.where(is_component, counts, 0.0)

    def _compare_treatments(self, treatment: Indices, comparator: Indices | int) -> Floats:
        """Return the weights on unrelated means, of shape (..., comparison)."""
        low, high = np.array(self.comparisons, int).reshape(-1, 2).T
        first, second = np.asarray(comparator)[..., None], treatment[..., None]
        weights = ((first == low) & (second == high)) * 1.0 - ((first == high) & (second == low))
        return np.asarray(
            np.where(weights.any(-1, keepdims=True) | (first == second), weights, np.nan)
        )

    @cached_property
    def _is_direct_arm(self) -> Booleans:
        """[study, treatment]: the split's treatment, in the studies that hold its comparator."""
        assert self.model.split is not None
        evidence = self.evidence
        treatment, comparator = map(evidence.treatments.index, self.model.split[:2])
        is_direct = np.zeros((len(evidence.studies), len(evidence.treatments)), bool)
        is_direct[evidence.study[find_direct_rows(evidence, treatment, comparator)], treatment] = 1
        return is_direct

    @cached_property
    def _study_columns(self) -> Floats:
        """[study, outcome, column]: the standardised covariates."""
        empty = np.zeros((len(self.evidence.studies), len(self.evidence.outcomes), 0))
        return np.concatenate(
            [empty, *(each.standardize_studies() for each in self.covariates)], -1
        )

    def _append_slopes(self, effects: Floats, columns: Floats, slopes: Floats) -> Floats:
        """Join [..., effect term] with the outer product of [..., column] and [..., slope]."""
        products = columns[..., :, None] * slopes[..., None, :]
        shape = np.broadcast_shapes(effects.shape[:-1], products.shape[:-2])
        joined = np.empty((*shape, len(self.terms)))
        effect_count = len(self.effect_terms)
        joined[..., :effect_count] = effects
        slope_count = len(self.terms) - effect_count
        joined[..., effect_count:] = products.reshape(*products.shape[:-2], slope_count)
        return joined

    def _compute_baseline_shift(self, eta: Floats, study: Indices, outcome: Indices) -> Floats:
        """Return the baseline risk's column under `eta` [..., row], less its observed value."""
        observed = self.covariates[-1].values[study, outcome]
        difference = self.compute_baselines(eta, study, outcome) - observed
        return np.asarray(np.nan_to_num(difference / self.evidence.scale[outcome]))

    def spread_over_outcomes(self, rows: Floats, outcome: Indices) -> sparse.csr_array:
        """Convert design rows to a matrix with the columns of `build_matrix`.

        Parameters
        ----------
        rows : ndarray, shape (row, term)
            From `build_rows`.
        outcome : ndarray of int, shape (row,)
            Each row's outcome.
        """
        outcome_count = len(self.evidence.outcomes)
        row, term = np.nonzero(rows)
        return sparse.csr_array(
            (rows[row, term], (row, term * outcome_count + outcome[row])),
            shape=(len(rows), rows.shape[1] * outcome_count),
        )


@lru_cache(maxsize=32)
def build_design(evidence: Evidence, model: Model) -> LinearDesign:
    """Return a model's design. Equal arguments share one, with what it has computed.

    Parameters
    ----------
    evidence : Evidence
        The rows, from `get_model_evidence`.
    model : Model
        The resolved model.
    """
    return LinearDesign(evidence, model)


def apply_contrasts(contrasts: Floats, coefficients: Floats) -> Floats:
    """Return the contrasts' values, of shape (*draw axes, *contrast axes, outcome).

    Parameters
    ----------
    contrasts : ndarray, shape (*contrast axes, outcome or 1, term)
        From a design's `build_` methods.
    coefficients : ndarray, shape (*draw axes, term, outcome)
        The coefficients.
    """
    outcome_count = coefficients.shape[-1]
    contrasts = np.broadcast_to(contrasts, (*contrasts.shape[:-2], *coefficients.shape[:-3:-1]))
    by_outcome = [
        np.tensordot(coefficients[..., m], contrasts[..., m, :], (-1, -1))
        for m in range(outcome_count)
    ]
    return np.stack(by_outcome, -1)
