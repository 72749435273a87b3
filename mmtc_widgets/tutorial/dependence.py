"""Illustrations and calculations that explain dependence between outcomes, without a fit."""

from itertools import product
from statistics import correlation
from typing import override

import numpy as np
import pandas as pd
lazy from scipy import special, stats

from mmtc_widgets.array_types import Floats
from mmtc_widgets.charts.copula import (
    POINT_COUNT,
    build_copula_scatter,
    build_density_grid,
    build_scatter,
    sample_uniforms,
)
from mmtc_widgets.charts.scales import Axis
from mmtc_widgets.model.copulas import COPULAS, Exchangeable
from mmtc_widgets.model.errors import validate_choice
from mmtc_widgets.model.margins import FORM_OFFSETS, MARGINS, Observations
from mmtc_widgets.network import Network
from mmtc_widgets.session import SessionSnapshot
from mmtc_widgets.simulation.simulator import Simulator
from mmtc_widgets.widgets.frame import Size
from mmtc_widgets.widgets.panel import Panel
from mmtc_widgets.widgets.ui import Ui

TRIAL_COUNT = 500
_OUTCOMES = ("Outcome 1", "Outcome 2")
_EFFECT_TITLES = ("Log odds ratio, outcome 1", "Log odds ratio, outcome 2")
_COUNT_TITLES = ("Events on outcome 1", "Events on outcome 2")
_QUANTILE_TITLES = ("Quantile of outcome 1", "Quantile of outcome 2")
_ARM_SIZE = 100
_COUNT_AXIS = Axis(0, _ARM_SIZE)
_DENSITY_CELL_COUNT = 5  # along each axis; few enough to print each cell's value
_PLOT_SIZE = 260
_KENDALL_HELP = "At 0 the outcomes are unrelated; at 1 they put all arms in the same order."


class _IllustrationPanel(Panel):
    needs_fit = False
    streams = False
    has_toolbar = True  # there is no fit to report on
    max_width = 1000
    size = Size(960, 440)

    def __init__(self) -> None:
        super().__init__(Network())


class TwoCorrelations(_IllustrationPanel):
    """Simulated trials' true effects, their chance errors, and the sum that they publish."""

    @override
    def render(self, ui: Ui, live: SessionSnapshot) -> None:
        def render_correlation(key: str, value: float, help: str) -> float:
            label = f"{key.capitalize()}-study correlation"
            return ui.slider(key, label, -0.9, 0.9, value, step=0.1, help=help)

        with ui.row():
            with ui.box("column"):
                between = render_correlation("between", 0, "Of the trials' true effects.")
                help = "How far the true log odds ratios differ between trials."
                sd = ui.slider("sd", "Between-study SD", 0, 1, 0.5, step=0.05, help=help)
            with ui.box("column"):
                within = render_correlation(
                    "within", 0.8, "Of the chance errors in the same people."
                )
                help = "Larger trials have smaller chance errors."
                size = ui.slider("size", "People per arm", 20, 1000, 20, step=10, help=help)
        with ui.row():
            effects = simulate_trial_effects(within, between, sd, size)
            for i, (name, points) in enumerate(effects.items()):
                has_variance = np.ptp(points, axis=0).min() > 1e-9
                summary = f"correlation {correlation(*points.T):z.2f}" if has_variance else "all 0"
                with ui.box("column", str(i)):
                    ui.heading(f"{name}: {summary}")
                    description = f"{name}. A dot is a simulated trial."
                    chart = build_scatter(points, _EFFECT_TITLES, description, _PLOT_SIZE)
                    ui.chart(chart, key=f"cloud-{i}")
        ui.text(f"A dot is one of {TRIAL_COUNT} simulated trials, in log odds ratios.", muted=True)


class CopulaSquare(_IllustrationPanel):
    """Simulated arms' counts, the same arms on the unit square, and Clayton's density there."""

    @override
    def render(self, ui: Ui, live: SessionSnapshot) -> None:
        with ui.row():
            tau = ui.slider("tau", "Kendall's tau", 0, 0.9, 0, step=0.05, help=_KENDALL_HELP)
            help = "The true risk. That of outcome 2 stays at 0.4."
            risk = ui.slider("risk", "Risk of outcome 1", 0.1, 0.9, 0.3, step=0.05, help=help)
        family = COPULAS["clayton"]
        theta = float(family.theta(tau))
        counts = stats.binom.ppf(sample_uniforms(family, theta), _ARM_SIZE, [risk, 0.4])
        charts = {
            f"Events among {_ARM_SIZE} people": build_scatter(
                counts, _COUNT_TITLES, "A dot is a simulated arm.", _PLOT_SIZE, _COUNT_AXIS
            ),
            "Their quantiles: the copula": build_copula_scatter(
                family, theta, _QUANTILE_TITLES, size=_PLOT_SIZE, on_unit_square=True
            ),
            "The copula's density, c": build_density_grid(
                compute_cell_densities("clayton", theta), _QUANTILE_TITLES, _PLOT_SIZE
            ),
        }
        with ui.row():
            for index, (heading, chart) in enumerate(charts.items()):
                with ui.box("column", str(index)):
                    ui.heading(heading)
                    ui.chart(chart, key=f"plot-{index}")
        ui.text(
            f"A dot is one of {POINT_COUNT} simulated arms. A cell with c = 2 holds twice as many "
            "dots as it would if the outcomes were unrelated.",
            muted=True,
        )


class CopulaGallery(_IllustrationPanel):
    """Every family of copula, side by side at the same Kendall's tau."""

    @override
    def render(self, ui: Ui, live: SessionSnapshot) -> None:
        with ui.row():
            tau = ui.slider("tau", "Kendall's tau", 0.05, 0.9, 0.5, step=0.05, help=_KENDALL_HELP)
            on_unit_square = ui.select(
                "axes",
                "Axes",
                {True: "Quantiles", False: "Normal scores"},
                help="Normal scores stretch the edges of the square, which shows the tails.",
                style="buttons",
            )
            flip = ui.toggle("flip", "Flip outcome 2", help="Use 1 − u in place of u.")
        with ui.row():
            for name, family in COPULAS.items():
                theta, (low, high) = float(family.theta(tau)), family.limits(2)
                if not low < theta < high:
                    continue
                lower, upper = family.tail_dependence(theta)
                normal_correlation = float(family.normal_correlation(theta)) * (-1 if flip else 1)
                with ui.box("figure", name):
                    ui.heading(f"{name.capitalize()}, theta {theta:.2f}")
                    chart = build_copula_scatter(
                        family,
                        theta,
                        _OUTCOMES,
                        flipped=(False, flip),
                        on_unit_square=on_unit_square,
                    )
                    ui.chart(chart, key=name)
                    ui.text(f"Correlation {normal_correlation:.2f}")
                    ui.text(f"Tails: {lower:.2f} lower, {upper:.2f} upper")
        unit = "as quantiles" if on_unit_square else "in SDs"
        ui.text(
            f"A dot is an arm: the chance errors of its two results, {unit}. "
            "Each correlation is that of the normal scores."
            + " Kendall's tau and the tails are those before flipping."
            * flip,
            muted=True,
        )


def compute_cell_densities(copula: str, theta: float) -> Floats:
    """Return a copula's mean density in each cell of a 5 × 5 grid over the unit square.

    Parameters
    ----------
    copula : str
        A key of `COPULAS` whose family has one strength parameter.
    theta : float
        That parameter.
    """
    edges = np.linspace(0, 1, _DENSITY_CELL_COUNT + 1)
    probabilities = _compute_cell_probabilities(_get_exchangeable(copula), theta, edges, edges)
    return probabilities * _DENSITY_CELL_COUNT**2


def _get_exchangeable(copula: str) -> Exchangeable:
    families = {name: each for name, each in COPULAS.items() if isinstance(each, Exchangeable)}
    validate_choice("copula with one strength", copula, families)
    return families[copula]


def _compute_cell_probabilities(family: Exchangeable, theta: float, u: Floats, v: Floats) -> Floats:
    """Return the probability of each rectangle between consecutive edges `u` and `v`."""
    u, v = (edges.clip(1e-15, 1 - 1e-15) for edges in (u, v))
    return np.diff(np.diff(family.cdf(u[:, None], v[None], theta), axis=0), axis=1)


def simulate_trial_effects(
    within: float, between: float, sd: float, size: float
) -> dict[str, Floats]:
    """Simulate two-arm trials of a treatment whose average effect is zero.

    Parameters
    ----------
    within, between : float
        The within-study and between-study correlations of the two outcomes.
    sd : float
        The between-study SD of a log odds ratio.
    size : float
        Participants per arm.

    Returns
    -------
    dict of str to ndarray of shape (trial, outcome)
        The true log odds ratios, their sampling errors, and the estimates.
    """
    arms = Simulator(
        studies=TRIAL_COUNT,
        risks=np.full((2, 2), 0.5),
        size=size,
        sd=sd,
        between=between,
        within=float(COPULAS["gaussian"].kendall(within)),
    ).frame()

    def compute_log_odds_ratios(odds: pd.Series[float]) -> Floats:
        log_odds = np.log(np.asarray(odds, np.float64)).reshape(TRIAL_COUNT, 2, 2)
        return np.diff(log_odds, axis=1)[:, 0]

    true = compute_log_odds_ratios(arms["risk"] / (1 - arms["risk"]))
    observed = compute_log_odds_ratios((arms["events"] + 0.5) / (arms["n"] - arms["events"] + 0.5))
    return {"True effects": true, "+ Chance errors": observed - true, "= Published": observed}


def approximation_error(
    copula: str, theta: float, n: int, risks: tuple[float, float] = (0.3, 0.4)
) -> pd.DataFrame:
    """Compare the approximate copula forms with the exact probabilities of an arm's two counts.

    Parameters
    ----------
    copula : str
        A key of `COPULAS` whose family has one strength parameter.
    theta : float
        That parameter.
    n : int
        Participants in the arm, from 1 to 1,000.
    risks : (float, float)
        The true risk of each outcome.

    Returns
    -------
    DataFrame
        For each form, `total` is its sum over all pairs of counts, which should be 1, and
        `distance` is the total variation: half the sum of the absolute errors.
    """
    family, counts = _get_exchangeable(copula), np.arange(n + 1.0)
    low, high = family.limits(2)
    if not (low <= theta <= high and 1 <= n <= 1000 and 0 < min(risks) <= max(risks) < 1):
        raise ValueError(
            f"Give a theta from {low:.3g} to {high:.3g}, an n from 1 to 1,000, "
            f"and risks between 0 and 1, not theta={theta!r}, n={n!r} and risks={risks!r}."
        )
    margins = [stats.binom(n, risk) for risk in risks]
    u, v = (margin.cdf(np.arange(-1, n + 1)) for margin in margins)
    exact = _compute_cell_probabilities(family, theta, u, v).ravel()
    pairs = np.array(list(product(counts, counts))).T
    is_joined = (pairs > 0) & (pairs < n)  # 0% and 100% leave the copula
    independent = margins[0].pmf(pairs[0]) * margins[1].pmf(pairs[1])
    eta, rows = special.logit(risks)[:, None], {}
    for form, offset in FORM_OFFSETS.items():
        observed = Observations(pairs.clip(0.5, n - 0.5), n)
        scores = MARGINS["binomial"].compute_normal_score(eta, observed, offset)
        density = family.log_density(special.log_ndtr(scores), is_joined, np.float64(theta))
        approximate = independent * np.exp(density)
        rows[form] = approximate.sum(), np.abs(approximate - exact).sum() / 2
    return pd.DataFrame(rows, index=["total", "distance"]).T.rename_axis("form")
