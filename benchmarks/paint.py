"""In real JupyterLab: seconds from a click to the first new picture, and to a converged fit.

python -m benchmarks.paint [--views Effects]
"""

import argparse
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks import cases
from benchmarks.jupyter_host import open_lab, start_jupyter
from tests.browser.conftest import LAB_COMMAND

CASES = [
    ("poison", "achana-2b", "Effects"),
    ("poison", "achana-2b", "Ranks"),
    ("poison", "achana-2b", "League"),
    ("poison", "achana-2b", "Heterogeneity"),
    ("poison", "default", "Effects"),
    ("alcohol", "liu-mmtc", "Effects"),
    ("60", "achana-2b", "Effects"),
    ("cipriani", "achana-2b", "Effects"),
]
# A chart has updated when its marks change, and is painted by the next animation frame. Marks also
# change as the previous fit is refined, so the draws must belong to the click.
CLICK_SCRIPT = """async (button, view) => {
    const waitForFrame = () => new Promise(requestAnimationFrame);
    const marks = view === "Effects" ? '[aria-label^="Now · "]' : ".role-mark > *";
    const readMarks = () => [...document.querySelectorAll(`[data-id^="${view}."] ${marks}`)]
        .map(mark => mark.ariaLabel ?? mark.getAttribute("d") ?? mark.textContent).join();
    const root = button.closest(".mmtc");
    const before = readMarks(), startTime = performance.now();
    button.click();
    const isCurrent = () => !root.hasAttribute("data-pending") && root.dataset.current === "true";
    while (readMarks() === before || !isCurrent()) await waitForFrame();
    await waitForFrame();
    const first = performance.now() - startTime;
    const getPhase = () => document.querySelector(".mmtc-status").dataset.phase;
    while (getPhase() !== "converged") await waitForFrame();
    return [first / 1000, (performance.now() - startTime) / 1000];
}"""


class PaintTimes(NamedTuple):
    """Median seconds over clicks, and the kernel's memory after them."""

    data: str
    model: str
    view: str
    first_picture: float
    converged: float
    kernel_gb: float


def measure_case(lab, name, model, view):
    """Return one row of the table."""
    network = cases.load_network(name)
    network.to_frame().to_csv(lab.directory / "trials.csv", index=False)
    widget = lab.run(
        "import psutil, mmtc_widgets as mw, mmtc_widgets.session.compiler as compiler",
        "compiler.MAX_PRECOMPILED_MODELS = 0",
        f"net = mw.read_network('trials.csv', reference={network.reference!r}, better='higher')",
        f"mw.Explorer(net, {model!r}, panels=['Network', {view!r}])",
    )
    widget.locator('.mmtc-status[data-phase="converged"]').wait_for(timeout=300_000)
    times = []
    for study in network.studies[1:8]:
        lab.page.wait_for_timeout(1500)
        times.append(
            widget.get_by_role("switch", name=study, exact=True).evaluate(CLICK_SCRIPT, view)
        )
        if np.sum(times) > 25:
            break
    memory = lab.evaluate("psutil.Process().memory_info().rss / 1e9")
    return PaintTimes(name, model, view, *np.median(times, 0), memory)


def main():
    """Measure each of `CASES` in a new kernel, and save the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--views", nargs="+", default=[view for *_, view in CASES])
    views, rows = parser.parse_args().views, []
    with start_jupyter(LAB_COMMAND) as (server, browser):
        for case in (each for each in CASES if each[-1] in views):
            with open_lab(server, browser) as lab:
                rows.append(measure_case(lab, *case))
            print(rows[-1], flush=True)
    cases.save_table(pd.DataFrame(rows), "paint")


if __name__ == "__main__":
    main()
