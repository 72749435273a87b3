"""Reading the tables that a panel displays."""

import json
import re

import pandas as pd

_NUMBER = re.compile(r"−?\d[\d,]*\.?\d*(?:e[−+]\d+)?")
_INTERVAL = re.compile(r"−?[\d.,]+%? \(−?[\d.,]+ to −?[\d.,]+\)")
_PYTHON_NAME = re.compile(r"`|\b[a-z]+_[a-z_]+\b|\b(nan|inf)\b|^(None|True|False)$")
_MAX_MAIN_COLUMNS = 6


def read_table(driver):
    """Return the text of a panel's only table, indexed by the headings of its groups of rows."""
    [node] = driver.nodes("table")
    return pd.DataFrame(node["rows"], node["groups"] or None, node["columns"])


def parse_numbers(text):
    """Return the numbers in a cell, such as [2.39, 1.04, 5.55] for "2.39 (1.04 to 5.55)"."""
    return [float(each.replace("−", "-").replace(",", "")) for each in _NUMBER.findall(text)]


def check_displayed_table(shown, network):
    """Assert that a result's table and notes are in words, with the numbers of its chart."""
    result, table = shown.result, shown.result.to_display()
    assert result.has_layout, result.title
    assert len(table.drop_details().columns) <= _MAX_MAIN_COLUMNS
    headings = [column.heading for column in table.columns]
    cells = [cell for row in table.rows for cell in row]
    names = "|".join(map(re.escape, network.labels.treatments))
    # An initial, as in the study "Kelly N 2003", is not a treatment's name.
    labelled_name = re.compile(rf"(?<![\w+])({names})(?![\w+]| \d{{4}})")
    for text in {result.title, *headings, *table.groups, *cells, *result.notes}:
        assert not _PYTHON_NAME.search(text) and not labelled_name.search(text), text
    for column in table.columns:
        if column.kind == "interval":
            assert re.search(r"\(\d+% (CrI|CI|PrI)( of the rank)?\)$", column.heading)
            assert column.heading != "Estimate (95% CrI)" or table.groups
    if result.has_chart and any(column.kind == "interval" for column in table.columns):
        data = json.dumps(result.chart(**shown.chart_options).data, ensure_ascii=False)
        plotted, listed = set(_INTERVAL.findall(data)), set(_INTERVAL.findall("\n".join(cells)))
        # A chart may print only some rows, or add the previous fit's.
        assert plotted <= listed or listed <= plotted, plotted ^ listed
