"""The density that NUTS samples: the posterior of `model.plain`, reparametrised.

- Normal likelihood: only the hyperparameters. The rest is marginalised.
- Each result's own margin: also effects, baselines and arms, whitened by their conditional
  posterior under normal sites. The ratio of the likelihood to the sites' keeps the result exact.
- Clayton's density with a Wishart prior: the copula's independent uniforms, which fix the arms.
  The covariance is then usually left to the Gibbs step of `wishart`.
- A selection model: also its reporting parameters, and the whitened effects in every case.

Under the normal likelihood these functions also run on NumPy arrays, without loading JAX.
"""

from typing import NamedTuple

import numpy as np
lazy import jax
lazy import jax.numpy as jnp

from mmtc_widgets.array_types import Array
from mmtc_widgets.inference.algebra import (
    compute_normal_deviance,
    compute_segment_sum,
    gather_batch,
    invert_matrices,
)
from mmtc_widgets.inference.baseline_slopes import (
    BaselineRegression,
    build_baseline_regression,
    transform_baseline_slopes,
)
from mmtc_widgets.inference.gaussian import (
    CollapsedGaussian,
    GaussianFactors,
    collapse_gaussian,
    draw_arms,
    draw_effects,
    factorize_gaussian,
)
from mmtc_widgets.inference.margin_data import MarginData
from mmtc_widgets.inference.matrices import compute_outer, make_identity, restrict_matrices
from mmtc_widgets.inference.padding import KernelData
from mmtc_widgets.inference.signature import KernelSignature, split_vector
from mmtc_widgets.model import hyperparameters
from mmtc_widgets.model.arrays import get_namespace
from mmtc_widgets.model.coefficient_prior import MIN_VARIANCE, compute_slope_precision
from mmtc_widgets.model.copulas import COPULAS, Clayton
from mmtc_widgets.model.margins import MARGINS
from mmtc_widgets.model.selection.factor import (
    PRIOR_SD,
    EffectParameters,
    SelectionData,
    compute_log_selection_factor,
)
lazy from mmtc_widgets.inference import copula_terms

_ROUNDING_VARIANCE = 1 / 12  # of a count around its latent continuous value (Sheppard's correction)
# An anchor's transform has this slope where the likelihood bounds it, and about the prior SD on
# the unbounded side. A softplus with this sharpness and offset joins the two.
_BOUNDED_SLOPE, _BEND_SHARPNESS, _BEND_OFFSET = 0.6, 1.5, 0.5
# An arm's variance around its study's baseline is doubled to allow for the unknown effect.
_RESIDUAL_VARIANCE_FACTOR = 2


class Hyperparameters(NamedTuple):
    """The parameters that are not conditionally normal, in units of each outcome's scale."""

    covariance: Array  # [dimension, dimension, 1] between studies
    tau: Array
    theta: Array  # [unit]
    correlation: Array  # [outcome, outcome, unit] within studies, of normal scores
    slope_sd: Array  # [column, outcome] of exchangeable slopes; empty otherwise
    baseline_slopes: Array  # [slope, outcome] empty without them
    log_weight: Array  # truncates to valid correlation matrices, and has the baseline slopes' prior


class ConditionalGaussian(NamedTuple):
    """The model under normal sites, given the hyperparameters."""

    hyperparameters: Hyperparameters
    collapsed: CollapsedGaussian
    arm_correlation: Array  # [outcome, outcome, arm] with known correlations filled in
    site_correlation: Array  # [outcome, outcome, arm]
    log_density: Array


type Parameters = dict[str, Array]
"""One padded draw: "effects", "eta", "reporting" and the fields of `Hyperparameters`."""


class ConditionedPosition:
    """A position of the sampler, with the Gaussian parameters marginalised at it.

    Parameters
    ----------
    signature
        The model's form and the padded sizes.
    data
        The padded problem.
    position
        [coordinate], laid out as `signature.position_shapes`.
    factors
        As in `condition_on_hyperparameters`.
    """

    def __init__(
        self,
        signature: KernelSignature,
        data: KernelData,
        position: Array,
        factors: GaussianFactors | None = None,
    ) -> None:
        self._signature, self._data, self._position = signature, data, position
        scores = split_vector(position, signature.position_shapes)
        if get_namespace(position) is not np:
            scores = {name: jax.lax.optimization_barrier(part) for name, part in scores.items()}
        self._scores = scores
        self.conditional = condition_on_hyperparameters(signature, data, scores, factors)

    def compute_potential(self) -> tuple[Array, Parameters]:
        """Return the negative log posterior density, up to a constant, and the draw.

        The draw is empty unless the position determines it, as it does if it is whitened.
        """
        signature, data, scores = self._signature, self._data, self._scores
        conditional, parameters = self.conditional, {}
        log_density = conditional.log_density
        if signature.is_whitened:
            parameters = self._describe_latents(scores)
            eta = jax.lax.optimization_barrier(parameters["eta"])  # see `jax_algebra`
            parameters["eta"] = eta
            log_density += _compute_log_likelihood_ratio(signature, data, conditional, scores, eta)
        if data.selection is not None:
            effects = parameters.get("effects")
            if effects is None:
                effects = draw_effects(conditional.collapsed, scores["effects"])
            log_density += _compute_log_selection(
                signature, data.selection, conditional, scores, effects
            )
        return (self._position[: signature.nuts_size] ** 2).sum() / 2 - log_density, parameters

    def draw_parameters(self, noise: Array) -> Parameters:
        """Return a draw at this position.

        Parameters
        ----------
        noise
            Standard normal values, laid out as `signature.latent_shapes`, that draw the
            marginalised parameters. They are ignored if the position is whitened.
        """
        signature, scores = self._signature, self._scores
        if signature.is_whitened:
            return self._describe_latents(scores)
        return self._describe_latents(split_vector(noise, signature.latent_shapes))

    def _describe_latents(self, latents: dict[str, Array]) -> Parameters:
        signature, collapsed = self._signature, self.conditional.collapsed
        effects = draw_effects(collapsed, (latents | self._scores)["effects"])
        if signature.uses_rosenblatt:
            eta = collapsed.y + collapsed.factors.shift
        else:
            eta = draw_arms(signature, self._data.design, collapsed, effects, latents)
        return {
            "effects": effects,
            "eta": eta,
            "reporting": PRIOR_SD * self._scores["reporting"],
            **self.conditional.hyperparameters._asdict(),
        }


def compute_potential(signature: KernelSignature, data: KernelData, position: Array) -> Array:
    """Return the negative log posterior density, up to a constant.

    Parameters
    ----------
    signature, data, position
        As in `ConditionedPosition`.
    """
    return ConditionedPosition(signature, data, position).compute_potential()[0]


def condition_on_hyperparameters(
    signature: KernelSignature,
    data: KernelData,
    scores: dict[str, Array],
    factors: GaussianFactors | None = None,
) -> ConditionalGaussian:
    """Marginalise the Gaussian parameters at a position's hyperparameters.

    Parameters
    ----------
    signature, data
        As in `compute_potential`.
    scores
        The position's parts, by name.
    factors
        If `signature.has_gibbs_step`, those of any position with the same covariance. By default
        they are computed.
    """
    design, sites, priors, margins, _ = data
    xp = get_namespace(sites.y)
    parameters = _transform_hyperparameters(signature, data, scores)
    y, is_used, log_density = sites.y, sites.is_used, parameters.log_weight
    arm_correlation = _expand_to_arms(signature, data, parameters.correlation)
    if signature.likelihood == "normal" or signature.is_exact:
        known = sites.known_correlation
        arm_correlation = xp.where(xp.isnan(known), arm_correlation, known)
    site_correlation = restrict_matrices(arm_correlation, sites.is_correlated)
    if margins is not None and signature.is_exact:
        # Rounding a count adds independent noise, which weakens its site's correlations.
        attenuation = jax.lax.rsqrt(1 + _ROUNDING_VARIANCE * margins.is_discrete * sites.se**2)
        attenuated = site_correlation * compute_outer(attenuation, attenuation)
        site_correlation = xp.where(make_identity(signature.width), 1.0, attenuated)
    site_covariance = site_correlation * compute_outer(sites.se, sites.se)
    regression = None
    if priors.baseline_slopes is not None:
        regression = build_baseline_regression(priors.baseline_slopes, parameters.baseline_slopes)
    if margins is not None and signature.uses_rosenblatt:
        theta = _expand_to_arms(signature, data, parameters.theta)
        y, log_weight = _transform_arms(signature, margins, theta, scores["arms"])
        log_weight += ((design.is_present - margins.is_interior) * scores["arms"] ** 2).sum() / 2
        is_used, site_covariance = design.is_present, xp.zeros_like(site_covariance)
        log_density += log_weight
    elif margins is not None:
        anchors, anchor_scores = margins.anchors, scores["anchors"]
        signed_sd = anchors.signed_sd
        if regression is not None:
            signed_sd = _narrow_open_baselines(signature, data, regression, parameters.covariance)
        shift, log_slope = _transform_anchor_coordinate(anchor_scores, signed_sd)
        anchor_y = margins.center + gather_batch(shift, anchors.anchor_index)
        y = xp.where(anchors.is_anchor, anchor_y, y)
        is_active = gather_batch(anchors.is_anchor.reshape(-1), anchors.cell_index)
        log_density += (is_active * log_slope + anchor_scores**2 / 2).sum()

    variances = parameters.tau**2 + MIN_VARIANCE + priors.extra_variances
    precision = sum(p / v for p, v in zip(priors.projectors, variances, strict=True))
    precision += priors.fixed_precision
    if (slopes := priors.exchangeable_slopes) is not None:
        slope_sd = parameters.slope_sd.reshape(-1)[slopes.group]
        slope_precision, slope_log_det = compute_slope_precision(slopes, slope_sd, xp)
        precision, log_density = precision + slope_precision, log_density - slope_log_det / 2
    factors = factors or factorize_gaussian(
        signature, design, is_used, site_covariance, parameters.covariance, precision, regression
    )
    collapsed = collapse_gaussian(signature, design, factors, y)
    log_density += collapsed.log_likelihood - (priors.projector_ranks * xp.log(variances)).sum() / 2
    return ConditionalGaussian(
        parameters, collapsed, arm_correlation, site_correlation, log_density
    )


def _transform_hyperparameters(
    signature: KernelSignature, data: KernelData, scores: dict[str, Array]
) -> Hyperparameters:
    priors, width, xp = data.priors, signature.width, get_namespace(data.sites.y)
    between = priors.between, scores["sd"], scores["between"], xp
    if signature.has_gibbs_step:
        covariance = hyperparameters.compute_gram_matrix(scores["covariance_root"][..., None])
    elif signature.has_wishart_prior:
        covariance, _ = invert_matrices(hyperparameters.build_wishart_precision(*between))
    else:
        covariance = hyperparameters.build_separation_covariance(*between)
    theta, correlation, log_weight = xp.zeros(1), xp.asarray(make_identity(width)), xp.zeros(())
    if priors.within is not None:
        correlation, log_weights = hyperparameters.build_within_correlation(
            priors.within, scores["within"], width, xp
        )
        log_weight = xp.where(priors.is_informative, log_weights, 0.0).sum()
    elif priors.strength is not None:
        theta, common = hyperparameters.interpolate_quantiles(
            priors.strength, np.arange(len(priors.strength))[:, None], scores["within"], xp
        )
        correlation = common + (1 - common) * make_identity(width)
    if data.margins is not None:
        correlation *= compute_outer(data.margins.flip_signs, data.margins.flip_signs)
    tau = hyperparameters.interpolate_quantiles(priors.tau, 0, scores["tau"][0], xp)
    slope_sd, baseline_slopes = scores["slope_sd"], scores["baseline_slopes"]
    if signature.slope_sd_count:
        slope_sd = hyperparameters.interpolate_quantiles(priors.slope_sd, 0, slope_sd, xp)
    if priors.baseline_slopes is not None:
        baseline_slopes, slope_weight = transform_baseline_slopes(
            priors.baseline_slopes, baseline_slopes, slope_sd[-1] if len(slope_sd) else None, xp
        )
        log_weight += slope_weight
    return Hyperparameters(
        covariance, tau, theta, correlation, slope_sd, baseline_slopes, log_weight
    )


def _expand_to_arms(signature: KernelSignature, data: KernelData, by_unit: Array) -> Array:
    """Convert [..., unit] to an array that broadcasts against [..., arm]."""
    is_by_study = by_unit.shape[-1] > 1 and signature.likelihood != "normal"
    return gather_batch(by_unit, data.design.study) if is_by_study else by_unit


def _transform_anchor_coordinate(score: Array, signed_sd: Array) -> tuple[Array, Array]:
    """Return an anchor's shift from its cell's center, and the log slope of this transform."""
    extra_slope, bend = jnp.abs(signed_sd) - 1, -_BEND_OFFSET - _BEND_SHARPNESS * score
    boundary = jnp.log1p(2 * extra_slope) / _BEND_SHARPNESS  # the softplus has decayed by here
    shift = (
        _BOUNDED_SLOPE * (score - boundary) - extra_slope * jax.nn.softplus(bend) / _BEND_SHARPNESS
    )
    return jnp.sign(signed_sd) * shift, jnp.log(_BOUNDED_SLOPE + extra_slope * jax.nn.sigmoid(bend))


def _narrow_open_baselines(
    signature: KernelSignature, data: KernelData, regression: BaselineRegression, covariance: Array
) -> Array:
    """Return the anchors' signed SDs, given what the other arms say of each open baseline.

    That SD grows as 1 / |1 + slope|. A fixed one would leave a funnel around a slope of −1.
    """
    margins, study = data.margins, data.design.study
    assert margins is not None
    anchors, heterogeneity = margins.anchors, jnp.diagonal(covariance)[0, : signature.width, None]
    precision = regression.is_regressed * margins.is_approximated * regression.loading**2
    precision /= _RESIDUAL_VARIANCE_FACTOR * (margins.se**2 + heterogeneity)
    by_cell = gather_batch(compute_segment_sum(precision, study, signature.study_count), study)
    by_anchor = anchors.is_open_baseline * gather_batch(by_cell.reshape(-1), anchors.cell_index)
    extra_sd = jnp.abs(anchors.signed_sd) - 1
    return jnp.sign(anchors.signed_sd) * (1 + extra_sd * jax.lax.rsqrt(1 + extra_sd**2 * by_anchor))


def _compute_log_margins(signature: KernelSignature, margins: MarginData, eta: Array) -> Array:
    """Return each cell's log likelihood less its value at the center, which preserves precision."""
    return sum(
        MARGINS[name].compute_log_kernel(eta * cells.scale, cells.observations, jnp)
        - cells.log_kernel_at_center
        for name, cells in zip(signature.margins, margins.cells, strict=True)
    )


def _compute_log_likelihood_ratio(
    signature: KernelSignature,
    data: KernelData,
    conditional: ConditionalGaussian,
    scores: dict[str, Array],
    eta: Array,
) -> Array:
    """Return the log of the likelihood over the sites' density."""
    sites, margins = data.sites, data.margins
    assert margins is not None
    log_ratio = _compute_log_margins(signature, margins, eta).sum()
    residual = margins.is_approximated * (sites.y - eta) / sites.se
    if signature.likelihood == "binomial":
        return log_ratio + (residual**2).sum() / 2
    log_ratio += compute_normal_deviance(conditional.site_correlation, residual) / 2
    family = COPULAS[signature.likelihood]
    theta = _expand_to_arms(signature, data, conditional.hyperparameters.theta)
    if not signature.is_exact:
        return log_ratio + copula_terms.compute_density_term(
            family, margins, eta, conditional.site_correlation, theta
        )
    correlation = restrict_matrices(conditional.arm_correlation, margins.is_joined)
    return log_ratio + copula_terms.compute_exact_term(
        family, margins, eta, correlation, theta, scores["quantiles"]
    )


def _compute_log_selection(
    signature: KernelSignature,
    selection: SelectionData,
    conditional: ConditionalGaussian,
    scores: dict[str, Array],
    effects: Array,
) -> Array:
    """Return the log probability of the pattern of reporting."""
    parameters, outcome_count = conditional.hyperparameters, signature.outcome_count
    within = np.eye(outcome_count) if signature.is_cellwise else parameters.correlation[..., 0]
    predictors = EffectParameters(
        effects.reshape(1, -1, outcome_count), parameters.covariance[None, ..., 0], within[None]
    )
    if (xp := get_namespace(effects)) is not np:
        predictors = jax.lax.optimization_barrier(predictors)  # see `jax_algebra`
    reporting = PRIOR_SD * scores["reporting"][None]
    return compute_log_selection_factor(selection, predictors, reporting, xp)[0]


def _transform_arms(
    signature: KernelSignature, margins: MarginData, theta: Array, scores: Array
) -> tuple[Array, Array]:
    """Return the cells' log odds under the Rosenblatt transform, and log(likelihood × Jacobian)."""
    family, anchors = COPULAS[signature.likelihood], margins.anchors
    assert isinstance(family, Clayton)
    joined_eta = copula_terms.apply_inverse_rosenblatt(family, margins, theta, scores)
    shift, log_slope = _transform_anchor_coordinate(
        gather_batch(scores.reshape(-1), anchors.cell_index), anchors.signed_sd
    )
    boundary_eta = (
        margins.center
        + (1 - anchors.is_anchor) * scores
        + anchors.is_anchored * gather_batch(shift, anchors.anchor_index)
    )
    eta = jax.lax.optimization_barrier(jnp.where(margins.is_joined, joined_eta, boundary_eta))
    log_slope = anchors.is_anchor * gather_batch(log_slope, anchors.anchor_index)
    return eta, (_compute_log_margins(signature, margins, eta) + log_slope).sum()
