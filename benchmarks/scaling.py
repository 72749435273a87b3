"""CPU milliseconds for each analysis, as the studies, treatments and outcomes grow tenfold.

    python -m benchmarks.scaling [--networks usual studies]

The posterior is the NumPy preview of achana-2b with its draws repeated to 1,000, since only the
analyses are timed. An analysis that refits is listed in `benchmarks.operations`.
"""

import argparse
from dataclasses import replace
from time import process_time

import numpy as np
import pandas as pd

import mmtc_widgets as mw
from benchmarks import cases
from mmtc_widgets import inference
from mmtc_widgets.inference.blas import limit_blas_threads

# Studies, treatments and outcomes. 100 treatments need more than 50 studies to be connected.
SIZES = {
    "usual": (50, 10, 1),
    "studies": (500, 10, 1),
    "treatments": (500, 100, 1),
    "outcomes": (50, 10, 10),
    "all": (500, 100, 10),
}
REPEAT_COUNT = 5


def build_fit(study_count, treatment_count, outcome_count):
    """Return an approximate fit of a simulated network of these sizes."""
    simulator = mw.Simulator(
        studies=study_count, treatments=treatment_count, outcomes=outcome_count, multi_arm=0.1
    )
    network = mw.Mechanism("mcar", 0.2).apply(simulator.network(2027))
    network = network.set_column("year", {name: i % 20 for i, name in enumerate(network.studies)})
    model = mw.Model.preset("achana-2b").replace(sd=0.5, within=0.3, between=0.5)
    posterior = inference.approximate_posterior(network, model)
    chains = {name: draws.repeat(REPEAT_COUNT, 1) for name, draws in posterior.chains.items()}
    diagnostics = replace(posterior.diagnostics, finished=True, converged=True, ess=200)
    return mw.Fit(replace(posterior, chains=chains, diagnostics=diagnostics, is_preview=False))


def list_analyses(fit):
    """Return each analysis of `fit` by label."""
    network = fit.network
    first, treatment = network.outcomes[0], network.treatments[1]
    values, costs = dict.fromkeys(network.outcomes, 100), dict.fromkeys(network.treatments, 1)
    return {
        "effects": fit.effects,
        "parameters": fit.parameters,
        "league": lambda: fit.league(first),
        "ranks": fit.ranks,
        "rank probabilities": lambda: fit.rank_probabilities(first),
        "joint ranks": fit.joint_ranks,
        "risks": fit.risks,
        "net benefit": lambda: fit.compute_net_benefit(values, costs),
        "acceptability": lambda: fit.compute_acceptability(values, costs),
        "contributions": lambda: fit.compute_contributions(treatment, first),
        "contribution matrix": lambda: fit.compute_contribution_matrix(first),
        "study effects": lambda: fit.compare_studies(treatment, first),
        "unreported results": lambda: fit.unreported(first),
        "DIC": fit.dic,
        "CPO": fit.cpo,
        "leave one out": lambda: fit.leave_one_out(refit=False),
        "screen splits": fit.screen_splits,
        "MICM": fit.micm,
        "loops": fit.loop_terms,
        "design by treatment": fit.design_by_treatment,
        "tipping point": lambda: fit.tipping_point(first, treatment),
        "pairwise meta-analyses": lambda: mw.fit_pairwise(network, first),
        "transitivity": lambda: mw.assess_transitivity(network, "year"),
        "patterns": lambda: mw.patterns(network),
        "funnel": lambda: mw.funnel(network, first),
        "Egger": lambda: mw.egger(network),
    }


def time_analyses(name):
    """Yield the label and the CPU milliseconds of each analysis on the network `name`."""
    for label, analysis in list_analyses(build_fit(*SIZES[name])).items():
        start_time = process_time()
        try:
            analysis()
        except ValueError as error:  # such as a joint analysis of one outcome
            print(f"{name}, {label}: {error}")
            yield label, np.nan
        else:
            yield label, 1000 * (process_time() - start_time)


def main():
    """Time the analyses on the selected networks, and save the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--networks", nargs="+", default=list(SIZES), choices=SIZES)
    names = parser.parse_args().networks
    with limit_blas_threads():
        list(time_analyses("usual"))  # loads the libraries
        table = pd.DataFrame({name: dict(time_analyses(name)) for name in names})
    cases.save_table(table.round().reset_index(names="analysis"), "scaling")


if __name__ == "__main__":
    main()
