"""A Gibbs step for the between-study covariance under an inverse-Wishart prior, in JAX.

A unit is a study, or an arm if the heterogeneity is homogeneous. Its random effects are a normal
vector with that covariance, of which the cells' true values involve only some coordinates. The step
completes those vectors, and then draws the covariance from its conjugate posterior.

That alone mixes slowly for a treatment in few studies, where most values are imputed from the last
covariance. So each coordinate's imputed values are first drawn again with the covariance integrated
out, by a regression on the other coordinates among the units that involve it.
"""

import jax
import jax.numpy as jnp
import numpy as np

from mmtc_widgets.array_types import Array
from mmtc_widgets.inference.algebra import (
    compute_segment_sum,
    factorize_matrices,
    gather_batch,
    solve_lower,
)
from mmtc_widgets.inference.gaussian import (
    CollapsedGaussian,
    draw_cell_means,
    draw_effects,
    weigh_cells,
)
from mmtc_widgets.inference.padding import KernelData
from mmtc_widgets.inference.signature import KernelSignature
from mmtc_widgets.model.hyperparameters import (
    BetweenPriorTables,
    build_wishart_precision,
    interpolate_quantiles,
)


def draw_covariance_root(
    signature: KernelSignature,
    data: KernelData,
    collapsed: CollapsedGaussian,
    root: Array,
    noise: dict[str, Array],
) -> Array:
    """Return the next `root`, leaving the covariance's posterior given the cells invariant.

    Parameters
    ----------
    signature, data
        The padded problem, for which `signature.has_gibbs_step`.
    collapsed
        From `collapse_gaussian`, with the cells' true values as sites with no variance.
    root
        [dimension, dimension]: the current covariance is root · rootᵀ.
    noise
        Standard normal values, shaped as in `signature.gibbs_shapes`.
    """
    prior, identity = data.priors.between, np.eye(len(root))
    values, is_involved = _complete_random_effects(signature, data, collapsed, root, noise)
    # The prior's scale matrix is the sum of squares of these further units.
    prior_units = solve_lower(prior.inverse_scale_cholesky, identity).T
    values = _redraw_imputed_values(
        prior,
        jnp.hstack([prior_units, values]),
        jnp.hstack([np.ones_like(identity), is_involved]),
        noise["scans"],
    )
    is_active = is_involved.max(0)
    values *= jnp.concatenate([np.ones(len(root)), is_active])
    # A standard Wishart matrix with the prior's degrees of freedom, and one more for each unit.
    standard_prior = prior._replace(inverse_scale_cholesky=identity)
    standard = build_wishart_precision(standard_prior, noise["sd"], noise["between"], jnp)[..., 0]
    standard += (noise["units"] * is_active) @ noise["units"].T
    scale_cholesky = factorize_matrices(values @ values.T)
    new_root = solve_lower(factorize_matrices(standard), scale_cholesky.T).T
    # A nearly improper prior can give a matrix that is singular in floating point. Keeping it
    # would stop the chain for good.
    return jnp.where(jnp.isfinite(new_root).all(), new_root, identity)


def _complete_random_effects(
    signature: KernelSignature,
    data: KernelData,
    collapsed: CollapsedGaussian,
    root: Array,
    noise: dict[str, Array],
) -> tuple[Array, Array]:
    """Draw the random effects by Matheron's rule. Return them and a mask, [dimension, unit]."""
    design, width, unit_count = data.design, signature.width, noise["prior"].shape[1]
    # Random effects are in blocks of `width`, after one for the reference that is 0.
    block_count = 1 + len(root) // width
    if signature.unstructured_count:
        index, loading = design.treatment * unit_count + design.study, 1.0
    else:
        index, loading = unit_count + np.arange(unit_count), np.sqrt(0.5)

    def sum_by_coordinate(cells: Array) -> Array:
        sums = compute_segment_sum(cells, index, block_count * unit_count)
        return sums.reshape(width, block_count, -1)[:, 1:].swapaxes(0, 1).reshape(len(root), -1)

    prior_draw = root @ noise["prior"]
    blocks = jnp.pad(prior_draw, ((width, 0), (0, 0))).reshape(block_count, width, -1)
    prior_cells = loading * gather_batch(blocks.swapaxes(0, 1).reshape(width, -1), index)
    prior_cells += jnp.sqrt(design.shared_variance) * gather_batch(noise["shared"], design.study)
    effects = draw_effects(collapsed, noise["effects"])
    means = draw_cell_means(signature, design, collapsed, effects, noise["baselines"])
    weighted = weigh_cells(design, collapsed.factors, collapsed.y - means - prior_cells)
    values = prior_draw + root @ (root.T @ sum_by_coordinate(loading * weighted))
    return values, jnp.minimum(sum_by_coordinate(design.is_present), 1)


def _redraw_imputed_values(
    prior: BetweenPriorTables, values: Array, is_involved: Array, noise: Array
) -> Array:
    """Cycle through the rows of `values` [dimension, dimension + unit], once per row of `noise`."""
    dimension = len(values)
    is_involved = jnp.tile(is_involved, (len(noise) // dimension, 1))

    def redraw_coordinate(values: Array, row: tuple[Array, Array, Array]) -> tuple[Array, None]:
        mask, row_noise, chi = row
        values = jnp.roll(values, -1, 0)  # this coordinate is now the last
        cholesky = factorize_matrices((values * mask) @ values.T)
        # The last column of the Bartlett factor of the precision: (−coefficients, 1) / residual SD.
        column = solve_lower(cholesky, row_noise[:dimension].at[-1].set(chi), transposed=True)
        change = (row_noise - (column[:, None] * values).sum(0)) / column[-1]
        return values.at[-1].add((1 - mask) * change), None

    # An involved unit needs no noise for imputation, so its noise adds a degree of freedom.
    prior_chi = interpolate_quantiles(prior.diagonal, 0, noise[:, dimension - 1], jnp)
    chi = jnp.sqrt(prior_chi**2 + (is_involved * noise**2)[:, dimension:].sum(1))
    return jax.lax.scan(redraw_coordinate, values, (is_involved, noise, chi))[0]
