"""Simulation-based calibration of the likelihoods, and the copulas' coverage.

python -m benchmarks.calibration
"""

import numpy as np
import pandas as pd
from scipy import special, stats

import mmtc_widgets as mw
from benchmarks import cases
from mmtc_widgets.inference import sample_posterior
from mmtc_widgets.model.priors import LKJ, HalfNormal, InverseWishart, Uniform

PRIORS = {"effects": "vague", "effect_sd": 1, "baseline_sd": 1.5, "sd": HalfNormal(0.5)}
DESIGNS = ["AB", "AB", "AC", "AC", "BC", "ABC", "AB", "BC"]
ARM_SIZE = 25  # with the baseline prior, small enough for arms with 0% or 100% events
WITHIN_RANGE, THETA_RANGE = (-0.2, 0.8), (0.5, 4)
# The mid-point form is a likelihood only approximately, so the Gibbs step's case has large arms.
WISHART_ARM_SIZE, WISHART_SCALE, WISHART_DF = 400, np.array([[1, 0.3], [0.3, 1]]), 5
MODELS = {
    "binomial": mw.Model("binomial", heterogeneity="independent", **PRIORS),
    "normal": mw.Model("normal", within=Uniform(*WITHIN_RANGE), between=LKJ(2), **PRIORS),
    "gaussian": mw.Model(strength=Uniform(*WITHIN_RANGE), between=LKJ(2), **PRIORS),
    "clayton": mw.Model(copula="clayton", strength=Uniform(*THETA_RANGE), between=LKJ(2), **PRIORS),
    "wishart": mw.Model(
        copula="clayton",
        form="midpoint",
        strength=Uniform(*THETA_RANGE),
        between=InverseWishart(*WISHART_SCALE[0], WISHART_DF),
        **PRIORS | {"sd": None},
    ),
}


def _draw_copula(likelihood, strength, arm_count, rng):
    """Draw uniform pairs from a Gaussian copula, or from Clayton's by its gamma frailty."""
    if likelihood == "gaussian":
        correlation = [[1, strength], [strength, 1]]
        return special.ndtr(rng.multivariate_normal([0, 0], correlation, arm_count))
    frailty = rng.gamma(1 / strength, size=(arm_count, 1))
    return (1 + rng.exponential(size=(arm_count, 2)) / frailty) ** (-1 / strength)


def draw_from_prior(likelihood, rng):
    """Draw parameters from the prior and data from the model, with none of the package's code.

    Parameters
    ----------
    likelihood : str
        A key of `MODELS`.
    rng : numpy.random.Generator
        The source of random numbers.

    Returns
    -------
    network : Network
        The data.
    truth : dict
        The parameters, under the names of the posterior's draws.
    """
    is_normal = likelihood == "normal"
    d, sigma = np.r_[[[0, 0]], rng.standard_normal((2, 2))], 0.5 * np.abs(rng.standard_normal(2))
    is_joint, is_clayton = likelihood != "binomial", MODELS[likelihood].copula == "clayton"
    strength_range = THETA_RANGE if is_clayton else WITHIN_RANGE
    rho, within = (2 * rng.beta(2, 2) - 1, rng.uniform(*strength_range)) if is_joint else (0, 0)
    between = np.outer(sigma, sigma) * [[1, rho], [rho, 1]]
    rows, arm_size = [], ARM_SIZE
    if likelihood == "wishart":
        between = stats.invwishart.rvs(WISHART_DF, WISHART_SCALE, random_state=rng)
        sigma, arm_size = np.sqrt(between.diagonal()), WISHART_ARM_SIZE
        rho = between[0, 1] / sigma.prod()
    for study, design in enumerate(DESIGNS):
        effect = d[["ABC".index(name) for name in design]]
        random_effects = rng.multivariate_normal([0, 0], between / 2, len(design))
        eta = rng.normal(0, 1.5, 2) + effect - effect.mean(0) + random_effects
        if is_normal:  # a two-arm contrast's variance is 2 se²
            y = eta + 0.3 * rng.multivariate_normal([0, 0], [[1, within], [within, 1]], len(design))
            values = [
                [{"difference": y[k, m] - y[0, m], "se": 0.3 * 2**0.5} for m in (0, 1)]
                if k
                else [{"se": 0.3}] * 2
                for k in range(len(design))
            ]
        else:
            if is_joint:
                u = _draw_copula(likelihood, within, len(design), rng)
                events = stats.binom.ppf(u, arm_size, special.expit(eta))
            else:
                events = rng.binomial(arm_size, special.expit(eta))
            values = [[{"events": r, "n": arm_size} for r in arm] for arm in events]
        rows += [
            {"study": f"Study {study}", "treatment": name, "outcome": f"Outcome {m}", **value}
            for name, arm in zip(design, values, strict=True)
            for m, value in enumerate(arm[: 2 - (study % 3 == 1)])
        ]
    options = {"measure": "log_ratio"} if is_normal else {}
    truth = {"d": d[1:], "sigma": sigma}
    if is_joint:
        truth |= {"rho": rho, "theta" if is_clayton else "rho_within": within}
    return mw.read_network(pd.DataFrame(rows), reference="A", **options), truth


def calibrate_ranks(likelihood, repeats, seed=0):
    """Return each parameter's p-value in a test that the truth's posterior rank is uniform.

    Parameters
    ----------
    likelihood : str
        A key of `MODELS`.
    repeats : int
        The number of networks.
    seed : int
        Determines the networks.
    """
    model = MODELS[likelihood]
    rng, ranks = np.random.default_rng(seed), []
    for repeat in range(repeats):
        network, truth = draw_from_prior(likelihood, rng)
        posterior, row = sample_posterior(network, model, seed=repeat, ess=200), {}
        order = [posterior.evidence.treatments.index(name) for name in "BC"]
        for name, value in truth.items():
            draws = posterior.draws(name)
            draws = draws[:, order] if name == "d" else draws[:, 0, 1] if "rho" in name else draws
            below = np.ravel((draws < value).mean(0))
            row |= {f"{name} {j + 1}": share for j, share in enumerate(below)}
        ranks.append(row)
    return pd.DataFrame(ranks).apply(lambda column: stats.kstest(column, "uniform").pvalue)


def measure_coverage(copula, repeats, seed=0, form="exact"):
    """Return the share of 95% intervals that hold the truth, with arms of 50 to 200.

    Parameters
    ----------
    copula : str
        The family that generates and fits the data, at a Kendall's tau of ½.
    repeats : int
        The number of networks.
    seed : int
        Determines the networks.
    form : str
        The form of the copula likelihood.
    """
    simulator = mw.Simulator(studies=20, copula=copula, within=0.5, baseline_sd=0.5)
    strength_prior = Uniform(0, 6) if copula == "clayton" else None
    model = mw.Model(copula=copula, form=form, strength=strength_prior)
    rows = []
    for repeat in range(repeats):
        network = simulator.network(seed + repeat)
        posterior = sample_posterior(network, model, seed=repeat, ess=200)
        is_gaussian = copula == "gaussian"
        strength = (
            posterior.draws("rho_within")[:, 0, 1] if is_gaussian else posterior.draws("theta")
        )
        row = {"converged": posterior.diagnostics.converged}
        for name, draws, truth in (
            ("effects", posterior.draws("d")[:, 1:], simulator.effects[1:]),
            ("sigma", posterior.draws("sigma"), simulator.sd),
            ("strength", strength, simulator.theta),
        ):
            lower, upper = np.quantile(draws, [0.025, 0.975], axis=0)
            row[name] = np.mean((lower < truth) & (truth < upper))
        rows.append(row)
    return pd.DataFrame(rows).mean()


def main():
    """Run both studies, and save their tables."""
    ranks = pd.DataFrame(
        {name: calibrate_ranks(name, 1200 if name == "binomial" else 300) for name in MODELS}
    )
    cases.save_table(ranks.reset_index(names="parameter"), "calibration")
    rows = pd.DataFrame(
        {
            name: measure_coverage(name, 40, form="midpoint")
            for name in ("gaussian", "clayton", "frank", "gumbel")
        }
    )
    cases.save_table(rows.T.reset_index(names="copula"), "coverage")


if __name__ == "__main__":
    main()
