"""A fit's draws, and the quantities that follow directly from its model."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from math import ceil
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
lazy from scipy import sparse

from mmtc_widgets.array_types import Booleans, Floats, Indices
from mmtc_widgets.inference.diagnostics import DEFAULT_ESS, Diagnostics
from mmtc_widgets.inference.estimability import (
    classify_basis,
    find_unbounded,
    find_unbounded_effects,
)
from mmtc_widgets.inference.notes import collect_fit_notes
from mmtc_widgets.inference.parameter_summary import summarize_parameters
from mmtc_widgets.model import Model
from mmtc_widgets.model.coefficient_prior import (
    compute_exchangeable_precision,
    compute_prior_precision,
)
from mmtc_widgets.model.copulas import Exchangeable
from mmtc_widgets.model.design import CovariateValues, LinearDesign, apply_contrasts, build_design
from mmtc_widgets.model.evidence import get_model_evidence
from mmtc_widgets.model.implied import get_flip_signs
from mmtc_widgets.model.likelihood import compute_arm_log_likelihood, index_arms
from mmtc_widgets.model.row_space import find_estimable
from mmtc_widgets.model.selection.setting import depends_on_results
from mmtc_widgets.model.selection_data import compute_selection_digest, list_selection_notes
from mmtc_widgets.network import Network
from mmtc_widgets.network.covariate import CovariateValue
from mmtc_widgets.network.evidence import Evidence


class ContrastDraws(NamedTuple):
    """Draws of linear combinations of a design's coefficients."""

    draws: Floats  # [draw, ..., outcome]; from the prior, or NaN, where not estimable
    is_estimable: Booleans  # [..., outcome]
    is_unbounded: Booleans  # [..., outcome] estimable, but zero cells leave it open on one side


@dataclass(frozen=True, eq=False, repr=False)
class Posterior:
    """Draws from a model's posterior, as NumPy arrays.

    Attributes
    ----------
    network, model, seed
        The fit's inputs. The model is resolved against the network.
    evidence
        The fitted rows.
    chains
        Arrays [chain, draw, ...], for the names that the model has:

        - d [treatment, outcome]: effects against the reference, at `covariate_values`
        - coefficients [term, outcome] of `design`, unless they are `d`; slope_sd [column, outcome]
        - eta [row]: the linear predictor of each row of `evidence`
        - sigma [outcome], or [treatment − 1, outcome] if unstructured; rho [outcome, outcome]; V
        - reporting [outcome + 2]: a selection model's intercepts and slopes, 0 where it lacks one
        - rho_within [outcome, outcome]; theta; tau; diverging

        If dependence differs by arm or study, rho_within and theta are means over those that
        report several outcomes, and rho_within_by_arm and theta_by_arm hold each [arm, ...].
    diagnostics
        The state of the run.
    tuning
        The sampler's state, from which a later fit can start warm.
    is_preview
        Whether `model` is the normal approximation to the requested one.
    engine
        The sampler that made the draws: "fast" or "numpyro".
    target_ess
        The effective sample size that was requested.
    chosen_covariates
        The values that `at_covariates` has set. Other covariates are at their means.
    """

    network: Network
    model: Model
    seed: int
    evidence: Evidence
    chains: dict[str, NDArray[Any]]
    diagnostics: Diagnostics
    tuning: Any = field(default=None, kw_only=True)  # a `Tuning`, whose module loads JAX
    is_preview: bool = field(default=False, kw_only=True)
    engine: str = field(default="fast", kw_only=True)
    target_ess: float = field(default=DEFAULT_ESS, kw_only=True)
    chosen_covariates: CovariateValues = field(default_factory=dict, kw_only=True)

    def __repr__(self) -> str:
        """Return the model's name and the run's status."""
        return f"<Posterior of {self.model.name}: {self.diagnostics.message}>"

    def draws(self, name: str) -> NDArray[Any]:
        """Return one parameter's draws with the chains concatenated, [draw, ...].

        Parameters
        ----------
        name
            A key of `chains`.
        """
        if name not in self.chains:
            raise KeyError(f"This model has no {name!r}. It has: {', '.join(self.chains)}.")
        values = self.chains[name]
        return values.reshape(values.shape[0] * values.shape[1], *values.shape[2:])

    def has_same_data(self, network: Network) -> bool:
        """Return whether a network has the fitted rows, in the same order, under any names.

        Parameters
        ----------
        network
            For example the fitted network with a direction flipped or a treatment renamed.
        """
        evidence = get_model_evidence(network, self.model)
        for name in (each.name for each in fields(Evidence) if each.compare):
            ours, theirs = getattr(self.evidence, name), getattr(evidence, name)
            if name in ("studies", "treatments", "outcomes", "covariates", "study_arms"):
                is_equal = len(ours) == len(theirs)
            else:
                is_equal = np.array_equal(ours, theirs, equal_nan=np.asarray(ours).dtype == float)
            if not is_equal:
                return False
        if compute_selection_digest(network, self.model) != compute_selection_digest(
            self.network, self.model
        ):
            return False
        return (
            self.model.has_basic_design
            or build_design(evidence, self.model).digest == self.design.digest
        )

    def with_network(self, network: Network, model: Model | None = None) -> Posterior:
        """Return the same draws, without copying, for a network that has the same data.

        Parameters
        ----------
        network
            A network for which `has_same_data` is true.
        model
            The same resolved model with any outcomes renamed. By default, `self.model`.

        Raises
        ------
        ValueError
            If the network's data differ from the fitted data.
        """
        if not self.has_same_data(network):
            raise ValueError("`network` differs from the fitted data, so it needs a new fit.")
        evidence = get_model_evidence(network, self.model)
        model, diagnostics = model or self.model, self.diagnostics
        has_new_names = (evidence.outcomes, evidence.labels) != (
            self.evidence.outcomes,
            self.evidence.labels,
        ) or not model.has_basic_design
        if diagnostics.notes and (has_new_names or model.selection is not None):
            notes = collect_fit_notes(self.chains, evidence, model)
            diagnostics = replace(diagnostics, notes=notes + list_selection_notes(network, model))
        return replace(
            self, network=network, model=model, evidence=evidence, diagnostics=diagnostics
        )

    def thin_draws(self, max_draw_count: float) -> Posterior:
        """Return the fit with every k-th draw. The diagnostics are unchanged.

        Parameters
        ----------
        max_draw_count
            About the largest number of draws to keep, over all chains.
        """
        stride = ceil(len(self.draws("d")) / max_draw_count)
        if stride == 1:
            return self
        chains = {name: values[:, ::stride].copy() for name, values in self.chains.items()}
        return replace(self, chains=chains)

    @cached_property
    def arm(self) -> Indices:
        """Each evidence row's arm."""
        return index_arms(self.evidence).arm

    @cached_property
    def design(self) -> LinearDesign:
        """The terms that `coefficients` multiply."""
        return build_design(self.evidence, self.model)

    @cached_property
    def design_matrix(self) -> sparse.csr_array:
        """The design as [row, term × outcome], with any baseline risks at their medians."""
        eta = np.median(self.draws("eta"), 0) if self.model.has_baseline_risk else None
        return self.design.build_matrix(eta)

    @property
    def coefficients(self) -> Floats:
        """The design's coefficients, [draw, term, outcome]. Slopes are per standardised unit."""
        return self.draws("d")[:, 1:] if self.model.has_basic_design else self.draws("coefficients")

    @property
    def covariate_values(self) -> dict[str, CovariateValue]:
        """Each covariate's value at which the effects `d` hold, as `at_covariates` takes it."""
        means = {covariate.name: covariate.mean for covariate in self.evidence.covariates}
        return means | dict(self.chosen_covariates)

    def at_covariates(self, values: CovariateValues | None) -> Posterior:
        """Return the same draws, with the effects and their bases at other covariate values.

        Parameters
        ----------
        values
            By covariate: a number; a level, or shares by level; or for "baseline_risk" a value on
            the link scale, or such values by outcome. Covariates left out keep their values.

        Raises
        ------
        ValueError
            If the model has no such covariate, or a value is invalid.
        """
        self.design.standardize_values(values)
        if not values:
            return self
        values = {**self.chosen_covariates, **values}
        contrasts = self.design.build_effect_contrasts(0, values)
        chains = self.chains | {"d": apply_contrasts(contrasts, self.chains["coefficients"])}
        return replace(self, chains=chains, chosen_covariates=values)

    def require_no_selection(self, subject: str, reason: str) -> None:
        """Raise `ValueError` if the fit has a selection factor, which an analysis would ignore.

        Parameters
        ----------
        subject
            The analysis, such as "The tipping point".
        reason
            Why it does not apply, as a clause.
        """
        if depends_on_results(self.model.selection):
            raise ValueError(
                f"{subject} does not apply to a fit with a selection model: {reason}. Use the fit "
                "without selection."
            )

    def require_consistency(self, analysis: str) -> None:
        """Raise `ValueError` under unrelated mean effects, which give a treatment no single effect.

        Parameters
        ----------
        analysis
            What needs one, as the subject of a sentence, such as "Ranking".
        """
        if self.model.effects == "unrelated":
            raise ValueError(
                f"{analysis} does not apply to unrelated mean effects, which estimate each "
                "comparison apart from the others. Use a consistency model."
            )

    def compute_effect_draws(self, comparator: int = 0) -> Floats:
        """Return the effects at `covariate_values`, [draw, treatment, outcome].

        Parameters
        ----------
        comparator
            Index of the treatment that effects are measured against. Under unrelated means, a
            comparison with no coefficient is NaN.
        """
        d = self.draws("d")
        if comparator and self.model.effects == "unrelated":
            contrasts = self.design.build_effect_contrasts(comparator, self.chosen_covariates)
            return apply_contrasts(contrasts, self.coefficients)
        return d - d[:, [comparator]] if comparator else d

    def estimate_contrasts(self, contrasts: Floats) -> ContrastDraws:
        """Return the draws of any contrasts, and whether the data identify and bound them.

        Parameters
        ----------
        contrasts
            [..., outcome or 1, term], from the `build_` methods of `design`.
        """
        return ContrastDraws(
            apply_contrasts(contrasts, self.coefficients),
            find_estimable(self.design, contrasts),
            find_unbounded(self.design, contrasts),
        )

    def compute_row_effects(self, draws: Indices | None = None) -> Floats:
        """Return each evidence row's mean less its study's baseline, [draw, row].

        Parameters
        ----------
        draws
            Indices of the draws to use. By default, all.
        """
        evidence = self.evidence
        return self._compute_arm_effects(
            (evidence.study, evidence.treatment, evidence.outcome), draws
        )

    def compute_study_effects(self, study: int, draws: Indices | None = None) -> Floats:
        """Return the means at one study's covariates less its baseline, [draw, treatment, outcome].

        Parameters
        ----------
        study
            An index into `evidence.studies`.
        draws
            Indices of the draws to use. By default, all.
        """
        shape = len(self.evidence.treatments), len(self.evidence.outcomes)
        treatment, outcome = np.indices(shape).reshape(2, -1)
        arms = np.full_like(treatment, study), treatment, outcome
        return self._compute_arm_effects(arms, draws).reshape(-1, *shape)

    def _compute_arm_effects(
        self, arms: tuple[Indices, Indices, Indices], draws: Indices | None
    ) -> Floats:
        selected = slice(None) if draws is None else draws
        eta = self.draws("eta")[selected] if self.model.has_baseline_risk else None
        return self.design.compute_arm_effects(self.coefficients[selected], eta, arms)

    def compute_baselines(self) -> Floats:
        """Return the reference arms' true values, [draw, study, outcome]; NaN if absent."""
        study, outcome = map(np.asarray, np.indices(self.design.reference_rows.shape))
        return self.design.compute_baselines(self.draws("eta"), study, outcome)

    def compute_prior_precision(self, *, exchangeable_only: bool = False) -> Floats:
        """Return the coefficients' prior precision, at the posterior mean variances.

        Parameters
        ----------
        exchangeable_only
            Leave out the vague terms, and keep what shrinks exchangeable effects or slopes.

        Returns
        -------
        ndarray
            [term × outcome, term × outcome], in the outcomes' units.
        """
        scale, effect_sd = self.evidence.scale, self.model.effect_sd
        slope_sd = np.full((len(self.design.columns), len(scale)), effect_sd)
        if "tau" in self.chains:
            effect_sd = float(np.sqrt(np.mean(self.draws("tau") ** 2)) / scale[0])
        if "slope_sd" in self.chains:
            slope_sd = np.sqrt(np.mean(self.draws("slope_sd") ** 2, 0)) / scale
        compute = compute_exchangeable_precision if exchangeable_only else compute_prior_precision
        units = np.tile(scale, len(self.design.terms))
        return np.asarray(compute(self.design, effect_sd, slope_sd) / np.outer(units, units))

    def get_basis(self, comparator: int = 0) -> NDArray[np.str_]:
        """Return [treatment, outcome] of "direct", "indirect", "mixed", "borrowed" or "none".

        Parameters
        ----------
        comparator
            Index of the treatment that effects are measured against.
        """
        return classify_basis(self.design, comparator, self.chosen_covariates)

    def get_unbounded_mask(self, comparator: int = 0) -> Booleans:
        """Return [treatment, outcome]: True where zero cells leave only the prior to bound it.

        Parameters
        ----------
        comparator
            Index of the treatment that effects are measured against.
        """
        return find_unbounded_effects(self.design, comparator, self.chosen_covariates)

    def compute_contrast_covariance(self, treatments: Sequence[int] | Indices) -> Floats:
        """Return the between-study covariance of one study's contrasts.

        Parameters
        ----------
        treatments
            Indices of the study's treatments. Contrasts are against the first.

        Returns
        -------
        ndarray
            [draw, contrast × outcome, contrast × outcome].
        """
        contrast_count, outcome_count = len(treatments) - 1, len(self.evidence.outcomes)
        if "V" in self.chains:
            basic = np.eye(len(self.evidence.treatments))[np.asarray(treatments), 1:]
            contrasts = np.kron(basic[1:] - basic[0], np.eye(outcome_count))
            return np.asarray(contrasts @ self.draws("V") @ contrasts.T)
        if "sigma" not in self.chains:
            size = contrast_count * outcome_count
            return np.zeros((len(self.draws("d")), size, size))
        sigma = self.draws("sigma")
        rho = self.draws("rho") if "rho" in self.chains else np.eye(outcome_count)
        covariance = sigma[:, None] * rho * sigma[..., None]
        return np.kron((1 + np.eye(contrast_count))[None] / 2, covariance)

    def compute_within_correlation(self) -> Floats:
        """Return the correlation of an arm's normal scores, [draw, outcome, outcome]."""
        if "rho_within" in self.chains:
            return self.draws("rho_within")
        outcomes = self.evidence.outcomes
        correlation = np.zeros(len(self.draws("d")))
        if isinstance(self.model.family, Exchangeable) and "theta" in self.chains:
            correlation = self.model.family.normal_correlation(self.draws("theta"))
        signs = get_flip_signs(self.model, outcomes)
        matrices = correlation[:, None, None] * np.outer(signs, signs)
        return np.where(np.eye(len(outcomes), dtype=bool), 1.0, matrices)

    def compute_log_likelihood(
        self, eta: Floats | None = None, draws: Indices | None = None
    ) -> Floats:
        """Return each arm's log likelihood, including the copula's term, [draw, arm].

        Parameters
        ----------
        eta
            Linear predictors [draw, row], by default the posterior's. Each is paired with the same
            draw of the dependence parameters. A single [row] is paired with their posterior mean.
        draws
            Indices of the draws of the dependence parameters to pair with `eta` instead.
        """
        eta = self.draws("eta") if eta is None else np.asarray(eta)
        dependence: dict[str, Floats] = {}
        for name in ("rho_within", "theta"):
            if name in self.chains:
                is_by_arm = f"{name}_by_arm" in self.chains
                values = self.draws(f"{name}_by_arm") if is_by_arm else self.draws(name)[:, None]
                if draws is not None:
                    values = values[draws]
                elif eta.ndim == 1 or len(eta) == 1:
                    values = values.mean(0, keepdims=True)
                dependence[name] = values
        values = compute_arm_log_likelihood(
            self.evidence, self.model, np.atleast_2d(eta), dependence
        )
        return values.reshape(*eta.shape[:-1], -1)

    def parameters(self) -> pd.DataFrame:
        """Return each parameter's summary and diagnostics, without non-estimable effects."""
        return summarize_parameters(self.chains, self.design, self.get_basis() != "none")
