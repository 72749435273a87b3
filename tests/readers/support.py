"""Builders and summaries that the readers' tests share."""

import io

import openpyxl


def build_workbook(**sheets):
    """Return an .xlsx file with the given rows in each sheet."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return save_workbook(book)


def save_workbook(book):
    book.save(content := io.BytesIO())
    return content.getvalue()


def join_rows(*rows):
    return "\n".join(rows) + "\n"


def get_numbers(network, study, outcome=None):
    """Return the numbers of each arm of a study, in the order of the fields of `Result`."""
    results = network.study(study).results_by_outcome[outcome or network.outcomes[0]]
    return {result.treatment: tuple(result.numbers.values()) for result in results}


def get_effect(network, study, treatment, comparator, outcome=None):
    """Return a study's contrast and its standard error, from the evidence that is fitted."""
    evidence = network.evidence()
    rows = (evidence.study == evidence.studies.index(study)) & (
        evidence.outcome == evidence.outcomes.index(outcome or network.outcomes[0])
    )
    first, second = (
        (rows & (evidence.treatment == evidence.treatments.index(name))).nonzero()[0].item()
        for name in (treatment, comparator)
    )
    variance = evidence.variance[first] + evidence.variance[second]
    return evidence.y[first] - evidence.y[second], variance**0.5
