"""One outcome under the normal approximation, with its SD integrated out on a grid."""

import numpy as np

from mmtc_widgets.array_types import Floats
lazy from mmtc_widgets.simulation.batch.contrasts import Contrasts


def compute_univariate_mixture(
    contrasts: Contrasts, outcome: int, sds: Floats, precision: Floats
) -> tuple[Floats, Floats, Floats]:
    """Compute the posterior of one outcome's basic effects as a mixture of normals.

    Parameters
    ----------
    contrasts : Contrasts
        The data.
    outcome : int
        The outcome's index.
    sds : ndarray of shape (component,)
        Between-study SDs that are equally likely under the prior.
    precision : ndarray of shape (effect, effect)
        The prior precision of the basic effects.

    Returns
    -------
    weights, means, covariances : ndarray
        Of shapes (component,), (component, effect) and (component, effect, effect).
    """
    is_used = (contrasts.outcome == outcome) & (contrasts.treatment != contrasts.baseline)
    is_used_pair = is_used[:, :, None] & is_used[:, None]
    identity = np.eye(is_used.shape[1])
    arms = np.eye(len(precision) + 1)[:, 1:]
    design = is_used[..., None] * (arms[contrasts.treatment] - arms[contrasts.baseline])
    # In the basis that makes both covariances diagonal, each contrast is an independent datum.
    whiten = np.linalg.inv(np.linalg.cholesky(np.where(is_used_pair, (identity + 1) / 2, identity)))
    variance, eigenvectors = np.linalg.eigh(
        whiten @ (is_used_pair * contrasts.overlap - identity * ~is_used_pair) @ whiten.mT
    )
    rotate = eigenvectors.mT @ whiten
    is_observed = variance > -0.5  # the slots of other outcomes were given variance -1
    x = (rotate @ design)[is_observed]
    y = (rotate @ contrasts.y[..., None])[is_observed][:, 0]
    weight = 1 / (variance[is_observed] + sds[:, None] ** 2)

    products = (x[:, :, None] * x[:, None]).reshape(len(x), precision.size)
    covariance = np.linalg.inv((weight @ products).reshape(-1, *precision.shape) + precision)
    score = (weight * y) @ x
    mean = (covariance @ score[..., None])[..., 0]
    log_weight = 0.5 * (
        np.log(weight).sum(axis=1)
        + np.linalg.slogdet(covariance)[1]
        + (mean * score).sum(axis=1)
        - weight @ y**2
    )
    probability = np.exp(log_weight - log_weight.max())
    return probability / probability.sum(), mean, covariance
