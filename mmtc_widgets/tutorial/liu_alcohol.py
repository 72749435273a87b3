"""The alcohol results of Liu, DeSantis and Chen (2018, doi:10.1111/rssc.12220), and ours."""

import html
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from IPython.display import HTML, display

from mmtc_widgets import datasets
from mmtc_widgets.analysis.reporting_bias.funnel_table import egger
from mmtc_widgets.analysis.reporting_bias.patterns_table import patterns
from mmtc_widgets.array_types import Floats
from mmtc_widgets.charts.scales import format_interval
from mmtc_widgets.tables import Call, Column, Result, create_result, get_provenance
from mmtc_widgets.tutorial.agreement import Figure, agreement
lazy from mmtc_widgets.network import Network
lazy from mmtc_widgets.results import Fit


class Effect(NamedTuple):
    """A drug's effect against placebo on one outcome."""

    drug: str
    outcome: str

    def __str__(self) -> str:
        """Return the label of its row in a table."""
        return f"{self.drug}, {self.outcome}"


OUTCOMES = ("RH", "RD", "DIS")
DRUGS = NALTREXONE, ACAMPROSATE, BOTH = ("Naltrexone", "Acamprosate", "Naltrexone+Acamprosate")
LABELLED_EFFECTS = tuple(Effect(drug, outcome) for outcome, drug in product(OUTCOMES, DRUGS))
TABLE_1 = {"RH RD DIS": "11", "RD DIS": "20", "RH DIS": "2", "DIS": "5", "RD": "3"}
EGGER = {("RH", NALTREXONE): "0.025", ("RD", NALTREXONE): "0.045", ("RD", ACAMPROSATE): "0.070"}
# By degrees of freedom: the variances as the rows are labelled, taking outcomes 1, 2 and 3 in the
# order of Table 1, and then the DIC.
TABLE_3 = {
    9: "0.231 0.204 0.261 0.172 0.227 0.218 0.296 0.297 0.241 891.321",
    10: "0.214 0.198 0.215 0.162 0.212 0.191 0.268 0.252 0.205 916.202",
    12: "0.189 0.168 0.201 0.148 0.186 0.160 0.214 0.216 0.187 937.946",
    15: "0.152 0.137 0.148 0.125 0.149 0.131 0.163 0.169 0.144 963.018",
}
# What the text says of Figure 5: the odds against placebo under UMTC, and under MMTC.
FIGURE_5 = {
    ("RH", NALTREXONE): ("lower", "unclear"),
    ("RH", ACAMPROSATE): ("lower", "unclear"),
    ("RH", BOTH): ("unclear", "lower"),
    **{("RD", drug): ("lower", "lower") for drug in DRUGS},
    ("DIS", NALTREXONE): ("unclear", "higher"),
    ("DIS", ACAMPROSATE): ("unclear", "higher"),
}
BEST_ON_ALL = {BOTH: "0.30", NALTREXONE: "0.16"}
ASSUMPTIONS = (
    "Assumed: the Wishart scale matrix is that of the paper's simulation; Table 3's outcomes 1, 2 "
    "and 3 are RH, RD and DIS; one copula joins all three; multi-arm trials stay whole."
)


def trials() -> Network:
    """Load the alcohol trials or, if the download fails, simulated ones with a warning."""
    try:
        return datasets.alcohol()
    except datasets.DownloadError as error:
        display(
            HTML(
                '<div class="alert alert-warning" role="alert"><p><b>These are simulated trials, '
                "not Liu's.</b> Every step still runs, but the numbers in the text and in the "
                "answers describe the real trials, and nothing is compared with the paper.</p>"
                f"<p>{html.escape(str(error))}</p></div>"
            )
        )
        return datasets.alcohol_simulated()


def variances(fits: Mapping[int, Fit]) -> Result:
    """Tabulate the posterior mean between-study variances and the DIC, as in Table 3.

    Parameters
    ----------
    fits : mapping of int to Fit
        `liu-mmtc` fits, by the Wishart prior's degrees of freedom.
    """
    columns = {
        f"df = {df}": [
            *(_get_variance_draws(fit, effect).mean() for effect in LABELLED_EFFECTS),
            fit.dic()["dic"],
        ]
        for df, fit in fits.items()
    }
    posteriors = {df: fit.posterior for df, fit in fits.items()}
    return create_result(
        pd.DataFrame(columns, index=[*map(str, LABELLED_EFFECTS), "DIC"]),
        title="Between-study variances",
        call=Call.to_function("tutorial.liu_alcohol.variances", posteriors),
    )


def conclusions(univariate: Fit, joint: Fit) -> Result | None:
    """Tabulate the paper's reading of Figure 5 beside ours; None for simulated trials.

    Parameters
    ----------
    univariate, joint : Fit
        The `liu-umtc` and `liu-mmtc` fits.
    """
    if report_if_simulated(joint):
        return None
    rows = []
    for (outcome, drug), readings in FIGURE_5.items():
        for model, fit, paper in zip(("UMTC", "MMTC"), (univariate, joint), readings, strict=True):
            draws = _get_effect_draws(fit, outcome)[drug]
            low, median, high = np.exp(np.quantile(draws, [0.025, 0.5, 0.975]))
            ours = "lower" if high < 1 else "higher" if low > 1 else "unclear"
            formatted = format_interval(median, low, high)
            rows.append((outcome, drug, model, paper, ours, formatted, (draws < 0).mean()))
    columns = ["outcome", "treatment", "model", "paper", "ours", "odds_ratio", "p_lower"]
    notes = [
        "The odds against placebo are lower, higher, or unclear if the 95% interval holds 1. "
        "Where the chance of lower odds is near 97.5%, our conclusion depends on the seed."
    ]
    return create_result(
        pd.DataFrame(rows, columns=columns),
        title="Conclusions",
        layout=[
            Column("outcome", is_group=True),
            Column("treatment"),
            Column("model"),
            Column("paper"),
            Column("ours"),
            Column("odds_ratio", "Odds ratio (95% CrI)"),
            Column("p_lower", "Chance of lower odds", format="{:.1%}".format),
        ],
        call=Call.to_function(
            "tutorial.liu_alcohol.conclusions", univariate.posterior, joint.posterior
        ),
        notes=notes,
    )


def compare(fits: Mapping[int, Fit]) -> Result | None:
    """Tabulate the paper's figures beside ours; None for simulated trials.

    Parameters
    ----------
    fits : mapping of int to Fit
        `liu-mmtc` fits, by the Wishart prior's degrees of freedom. The key 9 is required.
    """
    if report_if_simulated(fits[9]):
        return None
    return agreement(
        [
            *_compare_data_summaries(fits[9].network),
            *_compare_main_fit(fits[9]),
            *_compare_table_3(fits),
        ],
        [ASSUMPTIONS],
        get_provenance(*(fit.posterior for fit in fits.values())),
    )


def report_if_simulated(fit: Fit) -> bool:
    """Return whether the trials are simulated, and if so print that the comparison is skipped.

    Parameters
    ----------
    fit : Fit
        The fit that would be compared with the paper.
    """
    if fit.network.simulated:
        print("Skipped: simulated trials cannot be compared with the paper.")
    return fit.network.simulated


def _compare_data_summaries(network: Network) -> Iterator[Figure]:
    counts = patterns(network).set_index(list(OUTCOMES))["studies"]
    for reported, paper in TABLE_1.items():
        pattern = tuple(outcome in reported.split() for outcome in OUTCOMES)
        yield Figure(f"Table 1: trials reporting {reported}", paper, counts.get(pattern, 0))
    tests = egger(network, comparator="Placebo").set_index(["outcome", "treatment"])["p"]
    for (outcome, drug), paper in EGGER.items():
        figure = Figure(f"Egger's p: {drug}, {outcome}", paper, tests[outcome, drug])
        gap = f"By {abs(figure.ours - float(paper)):.4f}."
        yield figure if figure.verdict == "agrees" else replace(figure, note=gap)


def _compare_main_fit(fit: Fit) -> Iterator[Figure]:
    yield Figure("MICM", "6e-5", fit.micm()["statistic"].iloc[0], note="No loop identifies it.")
    theta = fit.posterior.draws("theta")
    yield Figure.from_draws("Theta: mean", "3.58", theta, np.mean)
    yield Figure.from_draws("Theta: lower", "1.15", theta, partial(np.quantile, q=0.025))
    note = "The paper's limit is below its own mean."
    yield Figure.from_draws("Theta: upper", "1.57", theta, partial(np.quantile, q=0.975), note=note)
    yield from build_ranking_figures(fit)


def _compare_table_3(fits: Mapping[int, Fit]) -> Iterator[Figure]:
    for df in sorted(fits.keys() & TABLE_3.keys()):
        yield from build_variance_figures(fits[df], df)
        yield build_dic_figure(fits[df], df)


def build_ranking_figures(fit: Fit) -> Iterator[Figure]:
    """Yield each published probability of being best on all outcomes, beside ours.

    Parameters
    ----------
    fit : Fit
        A `liu-mmtc` fit.
    """
    winners = pd.DataFrame({name: _get_effect_draws(fit, name).idxmin(axis=1) for name in OUTCOMES})
    for drug, paper in BEST_ON_ALL.items():
        is_best = (winners == drug).all(axis=1)
        figure = Figure.from_draws(f"Best on all outcomes: {drug}", paper, is_best, np.mean)
        yield replace(figure, spread=0)  # a probability has no posterior SD


def build_variance_figures(
    fit: Fit, df: int, effects: Sequence[Effect] = LABELLED_EFFECTS
) -> Iterator[Figure]:
    """Yield each variance in one column of Table 3, beside our posterior mean.

    Parameters
    ----------
    fit : Fit
        A `liu-mmtc` fit.
    df : int
        The Wishart prior's degrees of freedom, a key of `TABLE_3`.
    effects : sequence of Effect
        The effect that each row of the table is taken to be.
    """
    for effect, paper in zip(effects, TABLE_3[df].split()[:-1], strict=True):
        draws = _get_variance_draws(fit, effect)
        yield Figure.from_draws(f"Table 3, df {df}: {effect}", paper, draws, np.mean)


def build_dic_figure(fit: Fit, df: int) -> Figure:
    """Return the DIC in one column of Table 3, beside ours.

    Parameters
    ----------
    fit : Fit
        A `liu-mmtc` fit.
    df : int
        The Wishart prior's degrees of freedom, a key of `TABLE_3`.
    """
    paper = TABLE_3[df].split()[-1]
    # DIC is twice the mean deviance, less a plug-in whose error is small beside that.
    doubled_deviance = Figure.from_draws(
        "", paper, -4 * fit.posterior.compute_log_likelihood().sum(1), np.mean
    )
    return Figure(f"Table 3, df {df}: DIC", paper, fit.dic()["dic"], doubled_deviance.error)


def _get_effect_draws(fit: Fit, outcome: str) -> pd.DataFrame:
    draws = fit.posterior.draws("d")[..., fit.network.outcomes.index(outcome)]
    return pd.DataFrame(draws, columns=list(fit.network.treatments))


def _get_variance_draws(fit: Fit, effect: Effect) -> Floats:
    network, sigma = fit.network, fit.posterior.draws("sigma")
    drug_index = network.treatments.index(effect.drug) - 1
    return np.asarray(sigma[:, drug_index, network.outcomes.index(effect.outcome)] ** 2)
