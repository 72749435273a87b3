"""Excel workbooks: both formats, number formats, formulas and sheets."""

import io
import re
import time
import zipfile

import openpyxl
import pytest
import xlwt

from mmtc_widgets import DataError, read_network
from tests.readers.support import build_workbook, get_numbers, save_workbook

ROWS = [["study", "treatment", "events", "n"], ["a", "P", 3, 40], ["a", "X", 8, 42]]
EXPECTED = {"P": (3, 40), "X": (8, 42)}


def build_xls(rows, events_format="General"):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Data")
    for i, row in enumerate(rows):
        for j, value in enumerate(row):
            sheet.write(i, j, value, xlwt.easyxf(num_format_str=events_format if j == 2 else "0"))
    return save_workbook(book)


def edit_sheet_xml(content, edit):
    source = zipfile.ZipFile(io.BytesIO(content))
    with zipfile.ZipFile(
        output := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1
    ) as book:
        for name in source.namelist():
            xml = source.read(name)
            book.writestr(name, edit(xml) if name.endswith("sheet1.xml") else xml)
    return output.getvalue()


def test_xls_is_read():
    assert get_numbers(read_network(build_xls(ROWS)), "a") == EXPECTED


def test_xls_percentages_are_refused_as_counts():
    with pytest.raises(DataError, match="formatted as a percentage"):
        read_network(build_xls(ROWS, "0.0%"))


def test_literal_percent_sign_does_not_scale_a_number():
    book = openpyxl.load_workbook(io.BytesIO(build_workbook(Data=ROWS)))
    book.active["C2"].number_format = '0" (%)"'
    assert get_numbers(read_network(save_workbook(book)), "a") == EXPECTED


def test_formula_needs_its_saved_value():
    content = build_workbook(Data=[*ROWS[:2], ["a", "X", 8, "=40+2"]])
    with pytest.raises(DataError, match=r"Row 3: The column “n” has 1 formula with no saved value"):
        read_network(content)
    saved = edit_sheet_xml(content, lambda xml: re.sub(rb"<v\s*/>|<v></v>", b"<v>42</v>", xml))
    assert get_numbers(read_network(saved), "a") == EXPECTED


def pad_sheet(content, row_count, last_row=b""):
    padding = b"".join(
        b'<row r="%d"><c r="A%d" s="0"/><c r="B%d" s="0"/></row>' % (i, i, i)
        for i in range(5, row_count)
    )
    end = b"</sheetData>"
    return edit_sheet_xml(content, lambda xml: xml.replace(end, padding + last_row + end))


@pytest.mark.slow
def test_sheet_formatted_to_its_last_row_is_read_promptly():
    content = pad_sheet(build_workbook(Data=ROWS), 2**20)
    start = time.process_time()
    assert get_numbers(read_network(content), "a") == EXPECTED
    # Parsing the empty rows takes over 20 s.
    assert time.process_time() - start < 5


def test_value_below_many_formatted_rows_is_not_lost():
    last_row = b'<row r="30000"><c r="C30000"><v>5</v></c></row>'
    with pytest.raises(DataError, match="Row 30000"):
        read_network(pad_sheet(build_workbook(Data=ROWS), 30000, last_row))


def test_merged_header_cells_label_their_columns():
    rows = [["Study", "Experimental", None, "Control"], [None, *["Events", "Total"] * 2]]
    network = read_network(build_workbook(Data=[*rows, ["a", 8, 42, 3, 40]]))
    assert get_numbers(network, "a") == {"Treatment": (8, 42), "Control": (3, 40)}


def test_sheets_as_outcomes_may_differ_in_layout_and_studies():
    means = [["study", "treatment", "mean", "sd", "n"], ["b", "P", 5, 2, 9], ["b", "X", 4, 2, 9]]
    network = read_network(build_workbook(death=ROWS, pain=means), sheet=["death", "pain"])
    assert network.measures == {"death": "log_odds", "pain": "mean_difference"}
    assert network.studies == ("a", "b")


def test_problem_in_one_of_several_sheets_names_the_sheet():
    content = build_workbook(death=ROWS, stroke=[*ROWS[:2], ["a", "X", 80, 42]])
    with pytest.raises(DataError, match=r"Sheet “stroke”, row 3.*above n"):
        read_network(content, sheet=["death", "stroke"])
