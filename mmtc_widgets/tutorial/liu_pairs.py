"""Liu's pairwise treatment of multi-arm trials, and its effect on the gaps from the paper."""

from collections.abc import Mapping
from itertools import combinations

import pandas as pd

from mmtc_widgets.model.errors import validate_choice
from mmtc_widgets.network import Network
from mmtc_widgets.tables import Call, Column, Result, create_result
from mmtc_widgets.tables.display import format_cell
from mmtc_widgets.tutorial.liu_alcohol import (
    BOTH,
    build_dic_figure,
    build_ranking_figures,
    build_variance_figures,
    report_if_simulated,
)
from mmtc_widgets.tutorial.liu_orderings import ORDERINGS, SELECTION_NOTE
lazy from mmtc_widgets.results import Fit

_MAIN_DEGREES_OF_FREEDOM = 9  # of the only fit for which the paper gives a joint ranking


def split_into_pairs(network: Network, *, all_pairs: bool = False) -> Network:
    """Replace each multi-arm trial by two-arm trials, which count its shared arms repeatedly.

    This serves to reproduce the paper. It overstates the evidence, so it is no way to analyse data.

    Parameters
    ----------
    network : Network
        Trials with arm-level results, all switched on.
    all_pairs : bool
        Whether every pair of arms becomes a trial. Otherwise each arm is paired only with the
        reference, or with the first arm of a trial that lacks the reference.
    """
    if network != network.all_on():
        raise ValueError("network has results that are switched off. Pass network.all_on().")
    for study in (each for each in network.records if len(each.arms) > 2):
        arms = sorted(study.arms, key=lambda arm: arm != network.reference)
        for pair in combinations(arms, 2):
            if all_pairs or pair[0] == arms[0]:
                name = f"{study.name}: {pair[1]} v {pair[0]}"
                results = {
                    arm: {r.outcome: r.numbers for r in study.results if r.treatment == arm}
                    for arm in pair
                }
                network = network.add_study(
                    name, results, imagined=study.imagined, columns=dict(study.columns)
                )
        network = network.remove_study(study.name)
    return network


def compare_gaps(fits: Mapping[str, Fit], ordering: str) -> Result | None:
    """Tabulate the combination's variances, the DIC and the joint ranking beside the paper's.

    Returns None for simulated trials.

    Parameters
    ----------
    fits : mapping of str to Fit
        `liu-mmtc` fits at 9 degrees of freedom, by the name of their column.
    ordering : str
        The order in which Table 3's rows are read, a key of `ORDERINGS`.
    """
    validate_choice("ordering", ordering, ORDERINGS)
    if any(map(report_if_simulated, fits.values())):
        return None
    columns: dict[str, dict[str, float]] = {}
    df, effects = _MAIN_DEGREES_OF_FREEDOM, ORDERINGS[ordering]
    for name, fit in fits.items():
        variances = zip(effects, build_variance_figures(fit, df, effects), strict=True)
        figures = {
            **{f"Variance: {effect}": each for effect, each in variances if effect.drug == BOTH},
            "DIC": build_dic_figure(fit, df),
            **{each.quantity: each for each in build_ranking_figures(fit)},
        }
        columns["paper"] = {label: float(each.paper) for label, each in figures.items()}
        columns[name] = {label: each.ours for label, each in figures.items()}
        columns[f"{name}: mc_error"] = {label: each.error for label, each in figures.items()}
    posteriors = {name: fit.posterior for name, fit in fits.items()}
    return create_result(
        pd.DataFrame(columns).rename_axis("quantity"),
        title="Multi-arm trials, whole and pair by pair",
        layout=[
            Column("quantity"),
            *(
                Column(name, name.replace(": mc_error", ": Monte Carlo error"), format=format_cell)
                for name in columns
            ),
        ],
        call=Call.to_function("tutorial.liu_pairs.compare_gaps", posteriors, ordering),
        notes=[SELECTION_NOTE],
    )
