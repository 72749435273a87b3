"""Every model, written directly in NumPyro.

This is the definition to read. `mw.fit(network, model, engine="numpyro")` samples it with NumPyro's
`MCMC`. The default engine samples the same posterior in faster coordinates, and tests compare the
two. To run it yourself:

    with jax.enable_x64(True):
        mcmc = MCMC(NUTS(network_model), num_warmup=500, num_samples=500)
        mcmc.run(jax.random.key(0), network, Model.preset("achana-2b"))

The sites `mu`, `d`, `sigma`, `tau`, `slopes` and `u` are in units of each outcome's scale, which is
1 for ratios. `eta` is in the outcome's own unit. `d` has a row for each effect term of the design:
a treatment, a component or a comparison. `coefficients` is `d` followed by the slopes.
"""

import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from jax.scipy.special import log_ndtr

from mmtc_widgets.array_types import Array
from mmtc_widgets.model.coefficient_prior import get_common_slope_variance
from mmtc_widgets.model.compatibility import get_between_dimension, resolve_model
from mmtc_widgets.model.copulas import Exchangeable
from mmtc_widgets.model.copulas.intervals import interpolate_score
from mmtc_widgets.model.design import LinearDesign, build_design
from mmtc_widgets.model.distributions import (
    sample_correlation_cholesky,
    sample_pairwise_correlations,
    sample_scalar,
    sample_sds,
)
from mmtc_widgets.model.evidence import get_model_evidence
from mmtc_widgets.model.implied import get_flip_signs
from mmtc_widgets.model.likelihood import (
    compute_score_intervals,
    find_joined_rows,
    get_known_correlations,
    index_arms,
)
from mmtc_widgets.model.margins import build_margins, get_baseline_sds
from mmtc_widgets.model.priors import Correlations, InverseWishart
from mmtc_widgets.model.selection.factor import (
    PRIOR_SD,
    EffectParameters,
    SelectionData,
    compute_log_selection_factor,
)
from mmtc_widgets.model.selection.setting import depends_on_results
from mmtc_widgets.model.selection_data import resolve_selection
from mmtc_widgets.model.settings import Model
from mmtc_widgets.network import Network
from mmtc_widgets.network.evidence import Evidence

_STRENGTH_GRID_SIZE = 201  # for interpolating a copula's normal-score correlation


def network_model(network: Network, model: Model | str | None = None) -> None:
    """Each arm's true value is its study's baseline + the design's terms + a random effect.

    Parameters
    ----------
    network : Network
        The trials.
    model : Model, str or None
        A model or the name of a preset. None means "default".
    """
    model = resolve_model(model, network)
    data = get_model_evidence(network, model)
    margins = build_margins(data, model)
    side = margins.get_boundary_side()

    design, scale = build_design(data, model), data.scale[data.outcome]
    coefficients = jnp.vstack([sample_effects(design), *sample_slopes(design)])
    numpyro.deterministic("coefficients", coefficients)
    linear, on_baseline = slice(design.linear_term_count), slice(design.linear_term_count, None)
    effect = (design.rows[:, linear] * coefficients[linear, data.outcome].T).sum(1)
    u, between = sample_random_effects(model, data)
    reference_row = design.reference_rows[data.study, data.outcome]
    if model.has_baseline_risk:  # the reference arm is the baseline, and the rest vary around it
        u -= u[reference_row] * (reference_row >= 0)

    # A study has one baseline, mu, for each outcome: a weighted average of its arms.
    key = data.study * len(data.outcomes) + data.outcome
    _, first_row, baseline = np.unique(key, return_index=True, return_inverse=True)
    weight = design.compute_baseline_weights(side != 0)
    mean_effect, mean_u = (
        jnp.bincount(baseline, weight * x, length=len(first_row)) for x in (effect, u)
    )
    mu = numpyro.sample("mu", dist.Normal(mean_u, get_baseline_sds(data, model)[first_row]))
    eta = ((mu - mean_effect - mean_u)[baseline] + effect + u) * scale
    if model.has_baseline_risk:
        slope = (design.slope_map @ coefficients[on_baseline])[data.treatment, data.outcome]
        center = design.covariates[-1].center[data.outcome, 0]
        eta += slope * (eta[reference_row] + data.offset - center) * (reference_row >= 0)
    eta = numpyro.deterministic("eta", eta)

    # Each result has its own margin: binomial, complementary log-log, Poisson or normal. An outcome
    # with no events in any arm, or only events, has no information about effects and is left out.
    is_informative = (abs(np.bincount(data.outcome, side)) < np.bincount(data.outcome))[
        data.outcome
    ]
    numpyro.factor("margins", margins.compute_log_density(eta, jnp)[is_informative].sum())
    within: Array = np.eye(len(data.outcomes))[None]
    if (model.within or model.strength) and len(data.outcomes) > 1:
        rows = np.flatnonzero(find_joined_rows(data, model) & is_informative)
        within = add_copula(model, data, eta, rows)
    if model.selection is not None:
        add_selection(network, model, EffectParameters(coefficients[None], between[None], within))


def sample_effects(design: LinearDesign) -> Array:
    """Sample the effects of the treatments against the reference, or of components or comparisons.

    Parameters
    ----------
    design : LinearDesign
        The terms and the resolved model.

    Returns
    -------
    array, shape (effect term, outcome)
    """
    model = design.model
    contrast_count, outcome_count = shape = len(design.effect_terms), len(design.evidence.outcomes)
    identity, variance = np.eye(contrast_count), model.effect_sd**2
    d: Array
    if model.effects in ("vague", "additive", "unrelated"):
        d = numpyro.sample("d", dist.Normal(0, model.effect_sd).expand(shape))
    elif model.effects == "symmetric":
        # Differences of independent terms, one for each treatment, share the reference's term.
        covariance = np.kron(variance * (identity + 1), np.eye(outcome_count))
        d = jnp.reshape(numpyro.sample("d", dist.MultivariateNormal(0, covariance)), shape)
    else:
        # d ~ N(alpha + gamma, tau²). Only the sum is identified, so gamma's mean is moved to alpha.
        covariance = variance * (identity + 1 / outcome_count)
        alpha: Array = numpyro.sample("alpha", dist.MultivariateNormal(0, covariance))
        gamma: Array = 0.0
        if outcome_count > 1:
            gamma = numpyro.sample("gamma", dist.ZeroSumNormal(model.effect_sd, (outcome_count,)))
        tau = sample_scalar("tau", model.tau)
        residual = numpyro.sample("residual", dist.Normal().expand(shape))
        d = numpyro.deterministic("d", alpha[:, None] + gamma + tau * residual)
    return d


def sample_slopes(design: LinearDesign) -> Array:
    """Sample the slopes on the standardised covariates.

    Parameters
    ----------
    design : LinearDesign
        The terms and the resolved model.

    Returns
    -------
    array, shape (column, slope, outcome)
    """
    model, slope_count = design.model, design.slope_map.shape[1]
    groups = len(design.columns), len(design.evidence.outcomes)
    if not design.columns:
        return ()
    slopes: Array
    if model.slopes == "exchangeable":
        mean: Array = numpyro.sample("slope_mean", dist.Normal(0, model.effect_sd).expand(groups))
        sd = sample_scalar("slope_sd", model.slope_sd, groups)
        z = numpyro.sample("slope_residual", dist.Normal().expand([*groups, slope_count]))
        slopes = numpyro.deterministic("slopes", mean[..., None] + sd[..., None] * z)
    else:
        covariance = model.effect_sd**2 * np.eye(slope_count) + get_common_slope_variance(model)
        slopes = numpyro.sample("slopes", dist.MultivariateNormal(0, covariance).expand(groups))
    return jnp.swapaxes(slopes, 1, 2)


def sample_random_effects(model: Model, data: Evidence) -> tuple[Array, Array]:
    """Sample each arm's departure from the network's effect.

    Parameters
    ----------
    model : Model
        The resolved model.
    data : Evidence
        The rows.

    Returns
    -------
    u : array, shape (row,)
    covariance : array
        Between studies, of the outcomes' contrasts or of all basic contrasts.
    """
    if model.heterogeneity == "none":
        return jnp.zeros(len(data.study)), jnp.zeros((len(data.outcomes),) * 2)
    dim = get_between_dimension(model, data)
    cholesky: Array
    if isinstance(model.between, InverseWishart):
        df, scale = model.between.get_degrees_of_freedom(dim), model.between.build_scale_matrix(dim)
        cholesky = numpyro.sample("covariance_cholesky", dist.InverseWishartCholesky(df, scale))
        numpyro.deterministic("sigma", jnp.linalg.norm(cholesky, axis=1))
    else:
        sigma = sample_sds("sigma", model, data.outcomes, dim)
        cholesky = sigma[:, None] * sample_correlation_cholesky("rho", model.between, dim)
    covariance = numpyro.deterministic("covariance", cholesky @ cholesky.T)

    if model.heterogeneity == "unstructured":  # each study draws all of the basic contrasts
        z: Array = numpyro.sample("z", dist.Normal().expand([len(data.studies), dim]))
        contrasts = (z @ cholesky.T).reshape(len(z), -1, len(data.outcomes))
        u = jnp.pad(contrasts, ((0, 0), (1, 0), (0, 0)))[data.study, data.treatment, data.outcome]
    else:  # a contrast is the difference of two arms, so each has half of the covariance
        arm = index_arms(data).arm
        z = numpyro.sample("z", dist.Normal().expand([int(arm.max()) + 1, dim]))
        u = (z @ cholesky.T / np.sqrt(2))[arm, data.outcome]
    return numpyro.deterministic("u", u), covariance


def add_copula(model: Model, data: Evidence, eta: Array, rows: Array) -> Array:
    """Multiply the likelihood by each arm's copula density. The normal likelihood's is Gaussian.

    Parameters
    ----------
    model : Model
        The resolved model.
    data : Evidence
        The rows.
    eta : array, shape (row,)
        True values on the link scale.
    rows : array of int
        The rows that take part.

    Returns
    -------
    array, shape (unit, outcome, outcome)
        The correlations of an arm's normal scores, for each of `index_dependence_units`.
    """
    margins = build_margins(data, model).select_rows(rows)
    score, upper = compute_score_intervals(margins, eta[rows], model.form, jnp)
    counts = np.flatnonzero(margins.is_discrete)
    if model.form == "exact" and len(counts):
        # A count r lies at F(r − 1) + v f(r). The mean over v is the rectangle's probability.
        v = numpyro.sample("v", dist.Uniform(0, 1).expand([len(counts)]))
        score = score.at[counts].set(interpolate_score(score[counts], upper[counts], v, jnp))

    arm, unit = index_arms(data).arm, index_dependence_units(model, data)
    joined = np.zeros((len(unit), len(data.outcomes)), bool)
    joined[arm[rows], data.outcome[rows]] = True
    z = jnp.zeros(joined.shape).at[arm[rows], data.outcome[rows]].set(score)
    signs = get_flip_signs(model, data.outcomes)
    if isinstance(model.family, Exchangeable):
        theta = sample_strength(model, len(data.outcomes), unit.max() + 1)
        log_density = model.family.log_density(log_ndtr(z * signs).T, joined.T, theta[unit], jnp)
        grid = _list_strengths(model, len(data.outcomes))
        common = jnp.interp(theta, grid, model.family.normal_correlation(grid))[:, None, None]
        within = jnp.where(np.eye(len(signs)), 1.0, common * np.outer(signs, signs))
    else:
        rho = sample_within_correlations(model, data, unit.max() + 1) * np.outer(signs, signs)
        within = numpyro.deterministic("rho_within", rho)
        # Each arm's entries that are not sampled: those given in the data, and those of outcomes
        # that take no part. Arms with the same matrix share its inverse.
        is_pair = joined[:, None] & joined[..., None]
        fixed = np.where(is_pair, get_known_correlations(data, model), np.eye(len(signs)))
        key = np.c_[unit, np.nan_to_num(fixed, nan=2).reshape(len(unit), -1)]
        _, first, group = np.unique(key, axis=0, return_index=True, return_inverse=True)
        rho = jnp.where(np.isnan(fixed[first]), rho[unit[first]], np.nan_to_num(fixed[first]))
        cholesky = jnp.linalg.cholesky(rho)
        whitened = (jnp.linalg.inv(cholesky)[group] * z[:, None]).sum(2)
        log_determinant = jnp.log(jnp.diagonal(cholesky, axis1=1, axis2=2))[group]
        log_density = (z**2 - whitened**2) / 2 - log_determinant
    numpyro.factor("copula", log_density.sum())
    return within


def _list_strengths(model: Model, outcome_count: int) -> Array:
    """Return values of theta that span its range, evenly spaced in Kendall's tau."""
    low, high = model.family.kendall(list(model.family.limits(outcome_count)))
    return model.family.theta(np.linspace(low, high, _STRENGTH_GRID_SIZE))


def add_selection(network: Network, model: Model, effects: EffectParameters) -> None:
    """Multiply the likelihood by the probability that exactly these results were reported.

    Parameters
    ----------
    network : Network
        The trials, with their marks on unreported results.
    model : Model
        The resolved model.
    effects : EffectParameters
        The sampled parameters, as a batch of one.
    """
    reporting, groups = resolve_selection(network, model).data
    if depends_on_results(model.selection):
        # The log odds of reporting: an intercept for each outcome, and two slopes on significance.
        parameters = numpyro.sample(
            "log_odds", dist.Normal(0, PRIOR_SD).expand(reporting.is_free.shape)
        )
        numpyro.deterministic("reporting", (parameters * reporting.is_free)[0])
        data = SelectionData(reporting, tuple(group for group in groups if group.z.size))
        numpyro.factor("selection", compute_log_selection_factor(data, effects, parameters, jnp)[0])


def index_dependence_units(model: Model, data: Evidence) -> Array:
    """Return the index of each arm's dependence parameter: its own, its study's, or a shared one.

    Parameters
    ----------
    model : Model
        The resolved model.
    data : Evidence
        The rows.
    """
    arms, first_row = np.unique(index_arms(data).arm, return_index=True)
    return arms if model.within_per_arm else data.study[first_row] * bool(model.strength_per_study)


def sample_strength(model: Model, outcome_count: int, unit_count: int) -> Array:
    """Sample theta for a copula with one parameter.

    Parameters
    ----------
    model : Model
        The resolved model.
    outcome_count : int
        The number of outcomes, which sets theta's limits. An unbounded prior is censored there.
    unit_count : int
        The number of independent values.
    """
    limits = model.family.limits(outcome_count)
    strength = sample_scalar("strength", model.strength, (unit_count,))
    if model.strength_scale == "tau":
        low, high = model.family.kendall(list(limits))
        grid = np.linspace(low, high, 10_001)
        strength = jnp.interp(strength, grid, model.family.theta(grid))
    return numpyro.deterministic("theta", jnp.clip(strength, *limits))


def sample_within_correlations(model: Model, data: Evidence, unit_count: int) -> Array:
    """Sample within-study correlation matrices.

    Parameters
    ----------
    model : Model
        The resolved model.
    data : Evidence
        The rows.
    unit_count : int
        The number of independent matrices.

    Returns
    -------
    array, shape (unit_count, outcome, outcome)
    """
    prior, dim = model.correlations, len(data.outcomes)
    if isinstance(prior, Correlations):
        cholesky = sample_correlation_cholesky("rho_within", prior, dim, (unit_count,))
        return cholesky @ cholesky.mT
    return sample_pairwise_correlations("rho_within", model, data.outcomes, unit_count)
