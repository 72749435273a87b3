"""Writes lecture.html from lecture-template.html: `python teaching/build_lecture.py`."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
from markupsafe import Markup

import mmtc_widgets as mw
from mmtc_widgets.charts.base import Chart
from mmtc_widgets.charts.copula import build_copula_scatter
from mmtc_widgets.tables.formatting import render_chart_html

DIRECTORY = Path(__file__).parent
# A slide enlarges its chart, so a small size gives text that can be read across a room.
CHART_SIZE = {"width": 520, "height": 340}
OUTCOME = "pcc_number"
DIRECT_TRIAL = "Posner 2004"
TRIALS = ["Nansel 2002", "Nansel 2008", "Kelly N 2003", "Woolf 1987", "Woolf 1992", DIRECT_TRIAL]
COPULA_THETAS = {"gaussian": 0.5**0.5, "clayton": 2.0}  # Each has a Kendall's tau of 0.5.


def render_chart(chart: Chart) -> Markup:
    """Return a chart as an embedded image, with its provenance and without its notes."""
    return Markup(render_chart_html(replace(chart, notes=())))


def get_odds_ratio(fit: mw.Fit, treatment: str, comparator: str = "UC") -> pd.Series:
    """Return the row of `fit.effects` for one comparison on `OUTCOME`."""
    effects = fit.effects(comparator, outcome=OUTCOME, scale="ratio")
    return effects.set_index("treatment").loc[treatment]


def compute_single_outcome_content(ess: int) -> dict[str, Any]:
    """Compute the numbers and charts of the first half, to an effective sample size of `ess`."""
    fit = partial(mw.fit, ess=ess, progress=False)
    poison = mw.datasets.poison()
    rows = poison.to_frame().query("outcome == @OUTCOME")
    triangle_rows = rows[rows["study"].isin(TRIALS)]
    triangle, network = (
        mw.read_network(each, reference="UC", better="higher").with_labels_from(poison)
        for each in (triangle_rows, rows)
    )
    random_model = mw.Model.preset("achana-1")
    common_model = random_model.replace(sd=0)
    indirect = fit(triangle.switch_off(DIRECT_TRIAL), common_model)
    common, random = fit(triangle, common_model), fit(triangle, random_model)
    ranks = fit(network, random_model).ranks()
    sources = {"Five trials: indirect": indirect, "Six trials: mixed": common}
    models = {"Common effect": common, "Random effects": random}
    return {
        "arms": triangle_rows.set_index(["study", "treatment"]),
        "triangle_chart": render_chart(mw.network_graph(triangle, width=420)),
        "education": get_odds_ratio(indirect, "E"),
        "equipment": get_odds_ratio(indirect, "E+FE"),
        "indirect": get_odds_ratio(indirect, "E+FE", "E"),
        "mixed": get_odds_ratio(common, "E+FE", "E"),
        "mixed_chart": render_chart(mw.compare(sources, comparator="E").chart(**CHART_SIZE)),
        "sigma_chart": render_chart(random.prior_posterior().chart(**CHART_SIZE)),
        "heterogeneity_chart": render_chart(mw.compare(models).chart(**CHART_SIZE)),
        "network_chart": render_chart(mw.network_graph(network, width=620)),
        "labels": network.labels,
        "best": ranks.sort_values("p_best").iloc[-1],
        "ranks_chart": render_chart(ranks.chart(**CHART_SIZE)),
    }


def compute_joint_content(ess: int, repeats: int) -> dict[str, Any]:
    """Compute those of the second half, with `repeats` simulated data sets."""
    network = mw.datasets.poison()
    separate, joint, exchangeable = (
        mw.fit(network, preset, ess=ess, progress=False)
        for preset in ("achana-1", "achana-2b", "achana-3")
    )
    simulation = mw.simulate(
        mw.Simulator.liu(0.8), ["mcar", "mar", "mnar"], repeats=repeats, progress=False
    )

    def render_comparison(fits: dict[str, mw.Fit]) -> Markup:
        return render_chart(mw.compare(fits, outcome="medicines").chart(**CHART_SIZE))

    return {
        "patterns_chart": render_chart(mw.patterns(network).chart(**CHART_SIZE)),
        "copula_charts": {
            name: render_chart(build_copula_scatter(mw.COPULAS[name], theta, size=240))
            for name, theta in COPULA_THETAS.items()
        },
        "joint_chart": render_comparison({"Separate": separate, "Joint": joint}),
        "borrowed_chart": render_comparison({"Joint": joint, "Similar effects": exchangeable}),
        "repeats": repeats,
        "bias_chart": render_chart(simulation.chart("bias")),
    }


def render_lecture(ess: int = 4000, repeats: int = 200) -> str:
    """Return the deck as one HTML page that loads nothing else.

    Parameters
    ----------
    ess : int
        The effective sample size of each fit.
    repeats : int
        The number of simulated data sets.
    """
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(DIRECTORY), autoescape=True, undefined=jinja2.StrictUndefined
    )
    content = compute_single_outcome_content(ess) | compute_joint_content(ess, repeats)
    return environment.get_template("lecture-template.html").render(content)


if __name__ == "__main__":
    (DIRECTORY / "lecture.html").write_text(render_lecture() + "\n", encoding="utf-8")
