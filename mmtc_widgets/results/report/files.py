"""Writes a report to a file, in the format that its name asks for."""

from collections.abc import Iterable
from pathlib import Path

from mmtc_widgets.results.report.assembly import build_report
from mmtc_widgets.results.report.catalogue import resolve_sections
from mmtc_widgets.results.report.content import ReportInputs
from mmtc_widgets.results.report.page import render_page
from mmtc_widgets.results.report.workbook import render_workbook
from mmtc_widgets.tables.files import replace_files

_UNSUPPORTED_SUFFIXES = (".pdf", ".doc", ".docx", ".xls", ".csv")


def write_report(path: Path, inputs: ReportInputs, sections: str | Iterable[str] | None) -> None:
    """Write a workbook if the name ends in .xlsx, and otherwise an HTML page.

    Parameters
    ----------
    path : Path
        The file. If writing fails, an existing file is left as it was.
    inputs : ReportInputs
        The fit, and the choices that the sections follow.
    sections : str, iterable of str or None
        As for `resolve_sections`.
    """
    path, keys = path.resolve(), resolve_sections(sections)
    if (suffix := path.suffix.lower()) in _UNSUPPORTED_SUFFIXES:
        raise ValueError(
            f"Cannot write a report as {path.name!r}: use .html, or .xlsx for its tables. "
            "For a PDF, print the HTML page from a browser."
        )
    if not path.parent.is_dir():  # checked first, since the sections may take minutes
        raise FileNotFoundError(f"Cannot write {path}: its directory does not exist.")
    render = render_workbook if suffix == ".xlsx" else render_page
    replace_files(path.parent, {path.name: render(build_report(inputs, keys))})
