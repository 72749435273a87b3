"""The between-study SDs, estimated again under a model that allows inconsistency.

A fit that assumes consistency absorbs a conflict into its heterogeneity, which would hide it.
"""

from dataclasses import dataclass, replace

import numpy as np
lazy from scipy import interpolate, sparse, special

from mmtc_widgets.analysis.gls import (
    CovarianceComponents,
    build_weight_matrix,
    drop_empty_columns,
    fit_gls,
)
from mmtc_widgets.analysis.linearization import linearize_evidence
from mmtc_widgets.array_types import Floats
from mmtc_widgets.model import PRESETS, Model
from mmtc_widgets.model.design import LinearDesign, build_design
from mmtc_widgets.model.implied import sample_prior
from mmtc_widgets.network import Network
from mmtc_widgets.network.errors import quote_names
from mmtc_widgets.network.evidence import Evidence
from mmtc_widgets.tables.covariate_notes import list_covariate_labels
lazy from mmtc_widgets.inference.posterior import Posterior

_SD_GRID = np.geomspace(0.005, 10, 14)  # in units of the outcome's scale
_SLOPES_TEXTS = {
    "shared": "shared slopes",
    "exchangeable": "similar (exchangeable) slopes",
    "independent": "separate (independent) slopes",
}


def describe_adjustment(model: Model, network: Network) -> list[str]:
    """Return the note that a test of consistency needs under a regression; none otherwise.

    Parameters
    ----------
    model : Model
        The model whose slopes the test includes.
    network : Network
        The data, which decide the covariates' labels.
    """
    if not model.covariates:
        return []
    names = quote_names(list_covariate_labels(model, network))
    return [
        f"Adjusted for {names}, with {_SLOPES_TEXTS[model.slopes or 'shared']}: a conflict "
        "that they explain does not count, and any effects are at the covariates' means."
    ]


@dataclass(frozen=True)
class GlsInputs:
    """What the least-squares tests of consistency take from a fit.

    Attributes
    ----------
    evidence : Evidence
        The normal approximation to each arm.
    components : CovarianceComponents
        Supplies the between-study and within-study correlations.
    prior_sd : ndarray, shape (draw, outcome)
        Draws from the prior on the between-study SDs; zeros for a fixed effect.
    model : Model
        Supplies the design. Nothing in it is exchangeable.
    """

    evidence: Evidence
    components: CovarianceComponents
    prior_sd: Floats
    model: Model = PRESETS["default"]

    @classmethod
    def from_posterior(cls, posterior: Posterior) -> GlsInputs:
        """Collect the inputs.

        Parameters
        ----------
        posterior : Posterior
            The fit.
        """
        posterior.require_consistency("A test of consistency")
        outcome_count = len(posterior.evidence.outcomes)
        prior = sample_prior(posterior.model, posterior.network)
        prior_sd = prior.get("sigma", np.zeros(outcome_count)).reshape(-1, outcome_count)
        components = CovarianceComponents.from_posterior(posterior)
        evidence, model = linearize_evidence(posterior), posterior.model
        if model.has_baseline_risk:  # the fitted baselines stand for the true ones
            *columns, observed = evidence.covariates
            fitted = replace(observed, values=np.median(posterior.compute_baselines(), axis=0))
            evidence = replace(evidence, covariates=(*columns, fitted))
        if model.effects == "exchangeable":
            model = model.replace(effects="vague")
        if model.slopes == "exchangeable":
            model = model.replace(slopes="independent")
        return cls(evidence, components, prior_sd, model)

    @property
    def consistency_design(self) -> LinearDesign:
        """The design with an effect for each treatment, and the model's slopes."""
        return build_design(self.evidence, self.model.replace(effects="vague"))

    def list_heterogeneous_outcomes(self) -> list[int]:
        """Return the outcomes that have results and a between-study SD to estimate."""
        reported = np.unique(self.evidence.outcome).tolist()
        return [outcome for outcome in reported if self.prior_sd[:, outcome].any()]

    def get_sd_grid(self, outcome: int) -> Floats:
        """Return the between-study SDs at which the likelihood is evaluated.

        Parameters
        ----------
        outcome : int
            The outcome, whose unit the SDs have.
        """
        return np.asarray(_SD_GRID * self.evidence.scale[outcome])

    def estimate_sd(self, outcome: int, deviance: Floats) -> float:
        """Return the root of the posterior mean variance, by weighting the prior's draws.

        Parameters
        ----------
        outcome : int
            The outcome.
        deviance : ndarray, shape (grid,)
            −2 log restricted likelihood at each of `get_sd_grid(outcome)`, up to a constant.
        """
        grid = self.get_sd_grid(outcome)
        draws = self.prior_sd[:, outcome].clip(grid[0], grid[-1])
        weights = special.softmax(
            -interpolate.CubicSpline(np.log(grid), deviance)(np.log(draws)) / 2
        )
        return float(np.sqrt(weights @ draws**2))

    def estimate_components(self, design: sparse.csr_array) -> CovarianceComponents:
        """Return the components with each outcome's SD estimated from that outcome alone.

        Parameters
        ----------
        design : sparse array, shape (row, parameter)
            The model of the arms' means.
        """
        sd = np.zeros(len(self.evidence.outcomes))
        for outcome in self.list_heterogeneous_outcomes():
            rows = np.flatnonzero(self.evidence.outcome == outcome)
            evidence, outcome_design = (
                self.evidence.select_rows(rows),
                drop_empty_columns(design[rows]),
            )
            deviance = [
                self._compute_restricted_deviance(evidence, outcome_design, value)
                for value in self.get_sd_grid(outcome)
            ]
            sd[outcome] = self.estimate_sd(outcome, np.array(deviance))
        return self.components.replace_between_sd(sd)

    def _compute_restricted_deviance(
        self, evidence: Evidence, design: sparse.csr_array, sd: float
    ) -> float:
        """Compute −2 log restricted likelihood of one outcome's rows, up to a constant."""
        components = self.components.replace_between_sd(np.full(len(evidence.outcomes), sd))
        fit = fit_gls(design, build_weight_matrix(evidence, components), evidence.y)
        variance = evidence.variance + sd**2 / 2
        baseline_precision = np.bincount(evidence.study, 1 / variance)[np.unique(evidence.study)]
        log_determinant = np.log(variance).sum() + np.log(baseline_precision).sum()
        return float(log_determinant + fit.log_determinant + fit.residual_sum_of_squares)
