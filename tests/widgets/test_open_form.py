"""The Open form, driven without a browser."""

import json

import pytest

import mmtc_widgets as mw
from mmtc_widgets.widgets.testing import Driver
from tests.readers.support import build_workbook, get_numbers, join_rows

POISON = mw.datasets.poison()


class OpenForm(Driver):
    def __init__(self, network=POISON):
        super().__init__(mw.widgets.Upload(mw.Session(network, background=False)), sample=False)

    @property
    def network(self):
        return self.panel.network

    @property
    def grid(self):
        return json.loads(self.panel.draw().parts[self.nodes("view")[0]["props"]])

    def upload(self, *rows):
        self.use("file", "trials.csv", join_rows(*rows).encode())
        return self

    def click(self, label):
        (button,) = (node for node in self.nodes("button") if node["label"] == label)
        self.use(button["id"])

    def set_role(self, index, field, arm=None, outcome=None):
        self.use("columns", {"index": index, "field": field, "arm": arm, "outcome": outcome})


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("empty.csv", b"", "empty"),
        ("bad.csv", b"study,t,r,n\n1,A,5,4\n1,B,-1,4\n", "2 problems"),
        ("newer.mmtc", b'{"format": "mmtc", "version": 9}', "newer"),
    ],
)
def test_invalid_upload_leaves_the_network_unchanged(name, content, message):
    form = OpenForm()
    form.use("file", name, content)
    assert message in form.text and form.network is POISON


def test_saved_work_is_reopened():
    session = mw.Session(POISON.switch_off("Clamp 1998"), background=False)
    form = OpenForm()
    form.use(
        "file", "work.mmtc", Driver(mw.widgets.Save(session), sample=False).use("save").encode()
    )
    assert form.panel.session.state == session.state


def test_roles_chosen_in_order_map_a_wide_table():
    form = OpenForm()
    form.use("paste", "Ref\tOld\tDied\tOf\tNew\tDead\tAll\nx\tA\t1\t10\tB\t2\t20")
    for index, field in enumerate(["study", *["treatment", "events", "n"] * 2]):
        form.set_role(index, field)
    form.use("reference", "B")
    assert form.network is POISON
    form.click("Use these data")
    assert form.network.reference == "B"
    assert get_numbers(form.network, "x") == {"A": (1, 10), "B": (2, 20)}
    form.panel.session.undo()
    assert form.network is POISON


def test_second_events_column_becomes_a_second_outcome():
    form = OpenForm().upload("study,t,n,Morts,AVC", "a,P,40,3,1", "a,X,42,8,2")
    form.set_role(3, "events")
    form.set_role(4, "events")
    form.click("Use these data")
    assert form.network.outcomes == ("Morts", "AVC")


def test_question_marks_its_columns_and_its_answer_can_be_undone():
    form = OpenForm().upload("study,t,r,n,dropouts", "a,P,3,40,1", "a,X,8,42,5")
    assert [c["header"] for c in form.grid["columns"] if c["isInDoubt"]] == ["dropouts"]
    form.click("Do not use it")
    assert "1 outcome" in form.text
    form.click("Undo answer")
    form.click("Read as events of further outcomes")
    assert form.grid["columns"][4]["field"] == "events" and "2 outcomes" in form.text


def test_each_outcome_gets_a_name_a_measure_and_a_direction():
    form = OpenForm().upload("study,t,n,r,mean,sd", "a,P,40,3,5,2", "a,X,42,8,4,2")
    form.use("better-0", "Higher")
    form.use("name-1", "pain")
    form.use("measure-1", "Standardised mean difference")
    form.use("better-1", "Lower")
    form.click("Use these data")
    assert form.network.better == {"r": "higher", "pain": "lower"}
    assert form.network.measures == {"r": "log_odds", "pain": "standardised"}


def test_button_sets_invalid_studies_aside_and_lists_them():
    form = OpenForm().upload("study,t,r,n", "a,P,3,40", "a,X,8,42", "b,P,50,40", "b,X,1,9")
    assert [row["number"] for row in form.grid["rows"] if row["problems"]] == [4]
    form.click("Set aside that study")
    assert "the study “b” is invalid" in form.text
    form.click("Use these data")
    assert form.network.studies == ("a",)


def test_preview_reaches_every_study():
    form = OpenForm().upload("study,t,r,n", *(f"s{i},{t},3,40" for i in range(150) for t in "PX"))
    studies = [row[0] for row in form.nodes("table")[0]["rows"][::2]]  # two arms each
    form.use("studies-page", "s100 to s149")
    studies += [row[0] for row in form.nodes("table")[0]["rows"][::2]]
    assert studies == [f"s{i}" for i in range(150)]


def test_second_sheet_is_added_as_an_outcome():
    rows = [["study", "t", "r", "n"], ["a", "P", 3, 40], ["a", "X", 8, 42]]
    content = build_workbook(death=rows, stroke=rows)
    form = OpenForm()
    for sheet, action in ("death", "Use these data"), ("stroke", "Add to the network"):
        form.use("file", "trials.xlsx", content)
        form.click(f"Read only “{sheet}”")
        form.click(action)
    assert form.network.outcomes == ("death", "stroke") and form.network.studies == ("a",)


def test_german_export_is_mapped_and_merged():
    rows = "Unsere Studien", "Essai;Bras;Décès;Effectif", "01;P;12,5;100", "01;X;5;45", "01;X;6;45"
    form = OpenForm()
    form.use("file", "essais.csv", join_rows(*rows).encode("cp1252"))
    for index, field in enumerate(["study", "treatment", "events", "n"]):
        form.set_role(index, field)
    form.click("Merge those arms")
    form.click("Use these data")
    assert get_numbers(form.network, "01") == {"P": (12.5, 100), "X": (11, 90)}


@pytest.mark.parametrize(
    ("rows", "label", "expected"),
    [
        (
            ("Study,Drug,Dose,r,n", "a,P,0,1,50", "a,X,10,2,50", "a,X,20,3,50"),
            "Each dose is a separate treatment",
            {"P": (1, 50), "X 10": (2, 50), "X 20": (3, 50)},
        ),
        (
            ("Study,Control,Treatment,r1,n1,r2,n2", "a,P,X,1,50,2,60"),
            "“Control” is arm 1",
            {"P": (1, 50), "X": (2, 60)},
        ),
    ],
)
def test_answer_about_treatments_reaches_the_network(rows, label, expected):
    form = OpenForm().upload(*rows)
    form.click(label)
    form.click("Use these data")
    assert get_numbers(form.network, "a") == expected
