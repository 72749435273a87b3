"""Milliseconds for each reader, edit, analysis and export, on a fit of achana-2b.

python -m benchmarks.operations
"""

import tempfile
from pathlib import Path
from time import perf_counter

import pandas as pd

import mmtc_widgets as mw
from benchmarks import cases
from mmtc_widgets import inference
from mmtc_widgets.session.state import State


def build_operations(network, directory):
    """Return each operation on `network` by label. Files are written in `directory`."""
    fit = mw.fit(network, "achana-2b", progress=False)
    (a, b, c), (first, second) = network.treatments[:3], network.outcomes[:2]
    csv_path, xlsx_path, document_path = (
        Path(directory, f"trials.{kind}") for kind in ("csv", "xlsx", "mmtc")
    )
    network.to_frame().to_csv(csv_path, index=False)
    network.to_frame().to_excel(xlsx_path, index=False)
    row = network.to_frame().iloc[0]
    trial = {a: {first: (10, 100)}, b: {first: (20, 100)}}

    def wrap_edit(change):
        """Extend an edit up to the point where sampling can start."""
        return lambda: inference.is_sampler_compiled(change(), "achana-2b")

    return {
        "read CSV": lambda: mw.read_network(csv_path),
        "read xlsx": lambda: mw.read_network(xlsx_path),
        "save .mmtc": lambda: mw.save(State(network, fit.posterior.model), document_path),
        "open .mmtc": lambda: mw.load(document_path),
        "switch off a study": wrap_edit(lambda: network.switch_off(network.studies[1])),
        "edit a count": wrap_edit(
            lambda: network.set_result(row.study, row.treatment, row.outcome, events=1)
        ),
        "add a trial": wrap_edit(lambda: network.add_study(None, trial)),
        "change the reference": wrap_edit(lambda: network.with_reference(b)),
        "merge treatments": wrap_edit(lambda: network.merge_treatments([b, c], "Both")),
        "hide results": wrap_edit(lambda: mw.Mechanism("mar", 0.2).apply(network)),
        "effects": fit.effects,
        "parameters": fit.parameters,
        "league": lambda: fit.league(first),
        "risks": fit.risks,
        "benefit and harm": lambda: fit.benefit_harm(first, second),
        "ranks": fit.ranks,
        "joint ranks": fit.joint_ranks,
        "weighted ranks": lambda: fit.weighted_ranks({first: 1, second: 2}),
        "unreported results": fit.unreported,
        "DIC": fit.dic,
        "CPO": fit.cpo,
        "screen splits": fit.screen_splits,
        "MICM": fit.micm,
        "design by treatment": fit.design_by_treatment,
        "tipping point": lambda: fit.tipping_point(first, b),
        "patterns": lambda: mw.patterns(network),
        "funnel": lambda: mw.funnel(network, first),
        "Egger": lambda: mw.egger(network),
        "borrowing (refits)": fit.borrowing,
        "leave one out (refits)": fit.leave_one_out,
        "forest as SVG": lambda: fit.effects().chart().to_svg(),
        "draws as CSV": lambda: fit.draws().to_csv(Path(directory, "draws.csv")),
        "script": fit.script,
        "report": lambda: fit.report(Path(directory, "report.html")),
    }


def time_operations(name):
    """Yield the label and the milliseconds of each operation on the network `name`."""
    with tempfile.TemporaryDirectory() as directory:
        for label, operation in build_operations(cases.load_network(name), directory).items():
            start_time = perf_counter()
            operation()
            yield label, 1000 * (perf_counter() - start_time)


def main():
    """Time the operations on three networks, and save the table."""
    list(time_operations("poison"))  # warms up imports and compilation
    table = pd.DataFrame(
        {name: dict(time_operations(name)) for name in ("poison", "cipriani", "1000")}
    )
    cases.save_table(table.round(1).reset_index(names="operation"), "operations")


if __name__ == "__main__":
    main()
