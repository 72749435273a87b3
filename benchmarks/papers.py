"""Run the three paper tutorials, and save their closing tables and their main figures.

python -m benchmarks.papers
"""

from pathlib import Path

import nbformat
from nbclient import NotebookClient

from benchmarks.cases import RESULTS_DIRECTORY

ROOT = Path(__file__).parents[1]
FIGURES = {
    "03-achana": "mw.compare(fits).chart(width=860, height=640)",
    "05-liu-simulation": "strong.summary().chart(width=860)",
    "06-liu-alcohol": 'mw.compare({"UMTC": univariate, "MMTC": joint}).chart(height=300)',
}
# Tutorial 6 fits one reading of the paper's "pairwise"; the slower one is added here.
ALCOHOL_TABLES = """
every_pair = mw.fit(liu_pairs.split_into_pairs(net, all_pairs=True), mmtc, ess=800)
tables = {
    "orderings": orderings,
    "reordered": reordered,
    "pairs": liu_pairs.compare_gaps(
        {"whole": joint, "against placebo": pairwise, "all pairs": every_pair}, ordering
    ),
}
"""


def build_save_code(name):
    """Return the code that saves a notebook's tables and figure from its kernel.

    Parameters
    ----------
    name : str
        A key of `FIGURES`.
    """
    stem, image = str(RESULTS_DIRECTORY / name[3:]), str(ROOT / f"docs/images/{name[3:]}.svg")
    code = f"agreement.round(4).to_csv({stem!r} + '.csv'); {FIGURES[name]}.save({image!r})"
    if name == "06-liu-alcohol":
        code += f"{ALCOHOL_TABLES}for suffix, table in tables.items():\n"
        code += f"    table.round(4).to_csv({stem!r} + '-' + suffix + '.csv')"
    return code


def main():
    """Execute each notebook with an extra cell that saves its table and figure."""
    RESULTS_DIRECTORY.mkdir(exist_ok=True)
    for name in FIGURES:
        notebook = nbformat.read(ROOT / f"tutorials/{name}.ipynb", 4)
        notebook.cells.append(nbformat.v4.new_code_cell(build_save_code(name)))
        NotebookClient(notebook, timeout=900).execute()


if __name__ == "__main__":
    main()
