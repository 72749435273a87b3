"""The sections that a report can have. This module is light, so that a panel can list them."""

from collections.abc import Iterable
from typing import NamedTuple

from mmtc_widgets.network import format_unknown_name


class SectionInfo(NamedTuple):
    """A section's title, and the items of the PRISMA-NMA checklist that it answers."""

    title: str
    checklist_items: str = ""


EXACT_SPLITS = "exact_node_splits"
"""The one section that refits the model. It replaces "node_splits", and is only made on request."""

SECTIONS = {
    "methods": SectionInfo("Statistical methods", "13, 14"),
    "network": SectionInfo("Network", "S3, S4"),
    "studies": SectionInfo("Results of each study", "18, 20"),
    "effects": SectionInfo("Relative effects", "21"),
    "league": SectionInfo("League tables", "21"),
    "ranks": SectionInfo("Ranks", "21"),
    "risks": SectionInfo("Absolute risks", "21"),
    "heterogeneity": SectionInfo("Heterogeneity", "21"),
    "inconsistency": SectionInfo("Tests of inconsistency", "S5"),
    "node_splits": SectionInfo("Approximate node-splits", "S5"),
    EXACT_SPLITS: SectionInfo("Exact node-splits", "S5"),
    "funnel": SectionInfo("Funnel plots", "22"),
    "contributions": SectionInfo("Contributions"),
    "model_fit": SectionInfo("Fit to the data"),
    "design": SectionInfo("Meta-regression and components", "23"),
    "sensitivity": SectionInfo("Sensitivity analyses", "23"),
    "views": SectionInfo("Further results"),
    "parameters": SectionInfo("Parameters and convergence"),
    "data": SectionInfo("Data"),
    "script": SectionInfo("Python script"),
}
DEFAULT_SECTIONS = tuple(name for name in SECTIONS if name != EXACT_SPLITS)
ALL_SECTIONS = "all"


def resolve_sections(sections: str | Iterable[str] | None) -> list[str]:
    """Return the chosen sections' keys in the report's order, or raise `ValueError`.

    Parameters
    ----------
    sections : str, iterable of str or None
        Keys of `SECTIONS`, or "all". None gives every section that needs no refit.
    """
    if sections is None:
        return list(DEFAULT_SECTIONS)
    names = [sections] if isinstance(sections, str) else list(sections)
    for name in names:
        if name not in (*SECTIONS, ALL_SECTIONS):
            raise ValueError(format_unknown_name("section", name, [*SECTIONS, ALL_SECTIONS]))
    if not names:
        raise ValueError("Choose at least one section for the report.")
    chosen = set(SECTIONS if ALL_SECTIONS in names else names)
    if EXACT_SPLITS in chosen:
        chosen.discard("node_splits")
    return [name for name in SECTIONS if name in chosen]
