"""What a report is made from, and what its sections hold."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from mmtc_widgets.analysis.consistency.split_rows import SplitEstimate
from mmtc_widgets.analysis.refits import NULL_MONITOR, ProgressMonitor
from mmtc_widgets.charts.base import Chart
from mmtc_widgets.results.script import HiddenBy
from mmtc_widgets.tables import Call
from mmtc_widgets.tables.display import DisplayTable
from mmtc_widgets.tables.result import ShownResult

if TYPE_CHECKING:
    from mmtc_widgets.results.fitted import Fit

type SplitCache = dict[tuple[int, int], SplitEstimate]
"""The node-splits already fitted for one network, model and seed, by treatment and comparator."""


@dataclass(frozen=True)
class ReportInputs:
    """A fit, and the choices that its report follows.

    Attributes
    ----------
    fit : Fit
        The main analysis.
    comparator : str, optional
        The treatment that effects are against; by default the reference.
    sensitivity : mapping of str to Fit
        Further fits to set beside the main one.
    risk_options : mapping
        The `baseline` and `time` of `Fit.risks`.
    shown : sequence of ShownResult
        Results that were on screen.
    hidden_by : mapping
        As for `generate_script`.
    model_label : str
        The user's own name for the model.
    splits : dict
        Node-splits to reuse. Those that the report fits are added.
    monitor : ProgressMonitor
        Reports the progress of refits, and cancels them.
    """

    fit: Fit
    comparator: str | None = None
    sensitivity: Mapping[str, Fit] = field(default_factory=dict)
    risk_options: Mapping[str, Any] = field(default_factory=dict)
    shown: Sequence[ShownResult] = ()
    hidden_by: HiddenBy = field(default_factory=dict)
    model_label: str = ""
    splits: SplitCache = field(default_factory=dict)
    monitor: ProgressMonitor = NULL_MONITOR


class Figure(NamedTuple):
    """A chart, which is drawn only if the report is a page."""

    caption: str
    build_chart: Callable[[], Chart]
    notes: Sequence[str] = ()
    call: Call | None = None


class Table(NamedTuple):
    """A table. A supplementary one is folded on the page, and is not printed."""

    caption: str
    content: DisplayTable
    notes: Sequence[str] = ()
    call: Call | None = None
    is_supplementary: bool = False
    prints_details: bool = False


class Code(NamedTuple):
    """Source code, which is folded on the page, and is not printed."""

    summary: str
    text: str


type Block = str | Figure | Table | Code
"""A part of a section. Text is a paragraph."""


class NumberedBlock(NamedTuple):
    """A block with its label, such as "Figure 2" or "Table S1", which is empty for the others."""

    label: str
    block: Block


class Section(NamedTuple):
    """A titled part of a report, with the items of the PRISMA-NMA checklist that it answers."""

    key: str
    title: str
    checklist_items: str
    blocks: list[NumberedBlock]


class Report(NamedTuple):
    """A report's content, with the warnings that apply to all of it."""

    title: str
    subtitle: str
    alerts: list[str]
    sections: list[Section]
