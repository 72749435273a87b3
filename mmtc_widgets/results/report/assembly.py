"""Assembles the chosen sections into a report, and numbers its figures and tables."""

from collections import Counter
from collections.abc import Iterable, Iterator

from mmtc_widgets.analysis.refits import NULL_MONITOR, ProgressMonitor
from mmtc_widgets.model.priors import Prior
from mmtc_widgets.model_labels import format_model, format_prior
from mmtc_widgets.network.errors import get_error_message
from mmtc_widgets.network.messages import Message, format_words
from mmtc_widgets.results.report.analysis_methods import describe_analyses
from mmtc_widgets.results.report.catalogue import SECTIONS, resolve_sections
from mmtc_widgets.results.report.content import (
    Block,
    Code,
    Figure,
    NumberedBlock,
    Report,
    ReportInputs,
    Section,
    Table,
)
from mmtc_widgets.results.report.sections import BUILDERS
from mmtc_widgets.results.script import generate_script
from mmtc_widgets.tables import Call, get_provenance
from mmtc_widgets.tables.provenance import format_provenance


def build_report(
    inputs: ReportInputs,
    sections: str | Iterable[str] | None = None,
    monitor: ProgressMonitor = NULL_MONITOR,
) -> Report:
    """Compute the content of a report. Its charts are not drawn yet.

    Parameters
    ----------
    inputs : ReportInputs
        The fit, and the choices that the sections follow.
    sections : str or iterable of str, optional
        As for `resolve_sections`.
    monitor : ProgressMonitor
        Reports each section as a step. If it is cancelled, the report is incomplete.
    """
    fit, diagnostics = inputs.fit, inputs.fit.diagnostics
    editor = _Editor(inputs)
    provenance = format_provenance(get_provenance(fit.posterior))
    warnings = [
        f"{provenance}." * bool(provenance),
        "" if diagnostics.converged else diagnostics.message,
        *diagnostics.notes,
    ]
    alerts = [editor.format_text(text) for text in warnings if text]
    built: dict[str, list[NumberedBlock]] = {}
    for key in monitor.iterate(resolve_sections(sections)):
        blocks = (
            _build_script(inputs, editor.calls) if key == "script" else _build_section(key, inputs)
        )
        built[key] = [editor.edit_block(block, alerts) for block in blocks]
    if "methods" in built:
        # Only figures and tables have labels, so a section without one did not apply.
        applied = [key for key in built if any(each.label for each in built[key])]
        built["methods"] += [NumberedBlock("", text) for text in describe_analyses(applied)]
    model = format_model(fit.model, fit.network)
    return Report(
        title=fit.network.name or "Network meta-analysis",
        subtitle=f"{inputs.model_label}: {model}" if inputs.model_label else model,
        alerts=alerts,
        sections=[Section(key, *SECTIONS[key], each) for key, each in built.items() if each],
    )


def _build_section(key: str, inputs: ReportInputs) -> Iterator[Block]:
    """Yield a section's blocks, ending with the reason if an analysis refuses the fit."""
    try:
        yield from BUILDERS[key](inputs)
    except ValueError as error:
        yield Message(t"Not available. {get_error_message(error)}")


def _build_script(inputs: ReportInputs, calls: list[Call]) -> Iterator[Block]:
    calls = calls or [Call.to_method(inputs.fit.posterior, "effects")]
    # The main fit comes first, so that the script names it `fit`.
    script = generate_script(calls, inputs.hidden_by, inputs.fit.posterior)
    yield Code("A script that repeats this analysis", script)


class _Editor:
    """Numbers the blocks in order, words their text for readers, and collects their calls."""

    def __init__(self, inputs: ReportInputs) -> None:
        self.calls: list[Call] = []
        self._labels = inputs.fit.network.labels
        self._counts = Counter[str]()

    def format_text(self, text: str) -> str:
        return format_words(text, self._labels, self._format_settings)

    def edit_block(self, block: Block, alerts: list[str]) -> NumberedBlock:
        """Return a block with its label, and without the notes that head the whole report."""
        if not isinstance(block, Figure | Table):
            return NumberedBlock("", self.format_text(block) if isinstance(block, str) else block)
        prefix = "Figure " if isinstance(block, Figure) else "Table " + "S" * block.is_supplementary
        self._counts[prefix] += 1
        if block.call:
            self.calls.append(block.call)
        notes = [note for note in map(self.format_text, block.notes) if note not in alerts]
        return NumberedBlock(f"{prefix}{self._counts[prefix]}", block._replace(notes=notes))

    def _format_settings(self, value: object) -> str:
        return format_prior(value, self._labels) if isinstance(value, Prior) else str(value)
