"""Encodings, separators and other variations of one table, and the errors for invalid ones."""

import io
import zipfile

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mmtc_widgets import DataError, inspect_data, read_network
from tests.readers.support import build_workbook

HEADER = "study,treatment,outcome,events,n\n"
CLEAN = HEADER + (
    "Müller 01,Placebo,death,12.5,1100\nMüller 01,A+B,death,8,100\n"
    "Second,Placebo,death,20,90\nSecond,A-B,death,11,90\n"
)
ROWS = [line.split(",") for line in CLEAN.splitlines()]


VARIANTS = {
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "Excel's Western": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "Excel's Unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "old Mac line ends": CLEAN.replace("\n", "\r").encode(),
    "semicolons": CLEAN.replace(",", ";").replace("12.5", "12,5").replace("1100", "1.100"),
    "quoted numbers": CLEAN.replace("1100", '"1,100"'),
    "invisible differences": CLEAN.replace("ü", "u\u0308", 1).replace(" ", "\u00a0", 1),
    "spaced thousands": CLEAN.replace("1100", "1\u00a0100"),
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "header case": CLEAN.replace(HEADER, " Study ID, TREATMENT ,Outcome,Events,Sample size\n"),
    "padding": CLEAN.replace(",", " , "),
    "empty rows": "\n,,,,\n" + CLEAN.replace("\n", "\n\n,,,,\n"),
    "empty columns": "\n".join(f",{line},," for line in CLEAN.splitlines()),
    "title": "Table 1. Trials, by arm, to 2020\nCompiled in May;\n\n" + CLEAN,
    "footnote": CLEAN + "\nSource: our review\n",
    "repeated header": CLEAN.replace("Second,P", HEADER + "Second,P"),
    "names given once": CLEAN.replace("Müller 01,A", ",A").replace("Second,A", ",A"),
    "pandas' index": pd.read_csv(io.StringIO(CLEAN)).to_csv(),
    "R's write.table": "\n".join(
        " ".join([f'"{i}"'] * bool(i) + [f'"{cell}"' for cell in row]) for i, row in enumerate(ROWS)
    ),
    "DataFrame": pd.read_csv(io.StringIO(CLEAN)),
    "indexed DataFrame": pd.read_csv(io.StringIO(CLEAN)).convert_dtypes().set_index("study"),
    "workbook": build_workbook(
        Notes=[["About these data"]],
        Data=[["Title"], [], ROWS[0], *([*r[:3], float(r[3]), int(r[4])] for r in ROWS[1:])],
    ),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_variants_read_like_the_clean_file(name):
    assert read_network(VARIANTS[name]) == read_network(CLEAN)


def test_path_and_file_object_give_the_same_network(tmp_path):
    (path := tmp_path / "trials.csv").write_text(CLEAN, encoding="utf-8")
    with path.open("rb") as file:
        assert read_network(path) == read_network(str(path)) == read_network(file)
    assert read_network(path).to_frame()["events"].tolist() == [12.5, 8, 20, 11]
    with pytest.raises(FileNotFoundError):
        read_network(tmp_path / "absent.csv")
    with pytest.raises(TypeError, match="Did you mean “reference”"):
        read_network(path, refrence="Placebo")


@pytest.mark.parametrize("cells", ["NA,NA", "NR,90", "-,-", "–,90", ",", ",90", "n/a,"])
def test_missing_markers_leave_an_outcome_unreported(cells):
    network = read_network(CLEAN + f"Second,Placebo,pain,{cells}\nSecond,A-B,pain,{cells}\n")
    assert network.to_frame().equals(read_network(CLEAN).to_frame())


def test_names_stay_as_typed_and_distinct():
    names = [
        "A+B",
        "A-B",
        "NA",
        "None",
        "é",
        "e",
        "安慰剂",
        "<b>",
        'say "x", twice',
        "=1+1",
        "01",
        "1",
    ]
    studies = ["01", "1", "2", "10", "1.0", "1e3", "NA", "#4", "END", "nan", "x'y"]
    rows = [(s, t, "y", 1, 9) for s, n in zip(studies, names[1:], strict=True) for t in ("A+B", n)]
    frame = pd.DataFrame(rows, columns=ROWS[0])
    for source in frame, frame.to_csv(index=False).encode(), frame.to_csv(sep="\t", index=False):
        network = read_network(source)
        assert network.treatment_order == tuple(names) and network.studies == tuple(studies)
    wide = read_network("t1,r1,n1,t2,r2,n2,t3,r3,n3\nNA,1,9,B,2,9,NA,NA,NA\n")
    assert wide.records[0].arms == ("NA", "B")


def test_encoding_option_decodes_a_legacy_alphabet():
    text = CLEAN.replace("Müller", "Иванов")
    assert read_network(text.encode("cp1251"), encoding="cp1251") == read_network(text)


def test_columns_option_maps_unconventional_headers():
    text = CLEAN.replace(HEADER, "Essai,Bras,outcome,Décès,Effectif\n")
    with pytest.raises(DataError, match=r"No column was recognised as the study.*“Essai”"):
        read_network(text)
    columns = {"study": "Essai", "treatment": "bras", "events": "Décès", "n": "Effectif"}
    assert read_network(text, columns=columns) == read_network(CLEAN)
    assert read_network(text, columns={"Essai": "study", "Bras": "treatment"} | {
        "Décès": "events", "Effectif": "n"
    }) == read_network(CLEAN)  # fmt: skip
    with pytest.raises(DataError, match="Did you mean “Effectif”"):
        read_network(text, columns=columns | {"n": "Efectif"})


def test_study_columns_are_kept():
    text = "study;treatment;r;n;Year;age;rob;code\n1;A;1;9;2001;40,5;low;01\n1;B;2;9;;41,5;low;01\n"
    result = inspect_data(text, columns={"keep": "age"})
    assert result.network.records[0].columns == (
        ("Year", 2001),
        ("age", 41),
        ("rob", "low"),
        ("code", "01"),
    )
    assert "“age” varies within studies" in repr(result)


def test_parse_log_describes_the_interpretation():
    parse_log = repr(inspect_data("Title\n" + VARIANTS["semicolons"]))
    for expected in (
        "semicolons",
        "header is row 2",
        "decimal commas",
        "one row per arm",
        "2 studies",
    ):
        assert expected in parse_log


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (b"", "empty"),
        (" \n\n", "empty"),
        (HEADER, "header but no rows"),
        (pd.DataFrame(columns=ROWS[0]), "header but no rows"),
        (CLEAN.removeprefix(HEADER), "Row 1 holds numbers where the header"),
        (CLEAN.replace("11,90", "91,90"), r"Row 5 \(study “Second”, A-B, death\): events \(91\)"),
        (CLEAN.replace("11,90", "-1,90"), "Row 5.*negative"),
        (CLEAN.replace("11,90", ",90"), "Row 5.*events is missing"),
        (CLEAN.replace("11,90", "11,"), "Row 5.*n is missing"),
        (CLEAN.replace("11,90", "0,0"), "Row 5.*above zero"),
        (CLEAN.replace("11,90", "12%,90"), "^Row 5: “12%” in the column “events” is not a number"),
        (CLEAN.replace("11,90", "1e999,90"), "Row 5.*finite"),
        (CLEAN.replace("A-B", "A,B"), "Row 5: It has 6 cells"),
        (CLEAN.replace("A+B", '"A+B'), "Row 3.*quotation mark"),
        (CLEAN.replace("A-B", ""), "Row 5: The treatment has no name"),
        (CLEAN.replace("Second,A", ",A"), "Row 5: The study has no name"),
        (CLEAN + "Second,A-B,death,11,90", "Row 6.*repeats row 5"),
        (CLEAN + "Second,A-B,death,4,30", "Row 6.*twice.*merge_arms=True"),
        (CLEAN + "Third,A-B,death,4,30", "Row 6.*single arm"),
        (
            CLEAN.replace("Second,Placebo", "Second,placebo"),
            "Row 4.*“Placebo” .row 2. only in case",
        ),
        (CLEAN.replace("A-B", "A + B"), "Row 5.*case or spacing"),
        (CLEAN.replace(",", ";").replace("12.5", "12").replace("1100", "1.100"), "Row 2.*decimal"),
        (CLEAN.replace("outcome", "Events"), "“Events”, “events” could each be"),
        (CLEAN.replace(",n\n", ",people\n"), "recognised as “n”"),
        ("study,treatment,mean,sd,n\n1,A,1,0,9\n1,B,1,1,9\n", "Row 2.*sd is 0"),
        ("study,treatment,diff,se\n1,A,,\n1,B,1,1\n1,C,1,1\n", "Row 2.*own standard error"),
        ("study,treatment,diff,se\n1,A,,2\n1,B,1,1\n1,C,1,3\n", "Row 3.*must exceed"),
        ("study,treatment,diff,se\n1,A,2,1\n1,B,1,1\n", "exactly one baseline"),
        ("studlab,treat1,treat2,TE,seTE\ns,A,B,1,1\ns,A,C,1,1\n", "Row 2.*every pair.*equal_arms"),
        (
            "studlab,treat1,treat2,TE,seTE\ns,A,B,1,1\ns,A,C,3,1\ns,B,C,-2,1\n",
            "Rows 2, 3, 4.*add up",
        ),
        (
            "studlab,treat1,treat2,TE,seTE\ns,A,B,1,1\ns,A,C,3,1\ns,B,C,2,3\n",
            "errors do not add up",
        ),
        ("studlab,treat1,treat2,TE,seTE\ns,A,B,1,1\ns,B,A,-1,1\n", "Row 3.*repeats row 2"),
        ("studlab,new,old,TE,seTE\nx,A,B,1,1\ny,A,C,1,1\n", "recognised as the treatment"),
        ("paper,treat1,treat2,TE,seTE\nx,A,B,1,1\nx,A,C,1,1\ny,B,C,1,1\n", "as the study"),
        ("studlab,treat1,treat2,TE,seTE\ns,A,A,1,1\n", "Row 2.*with itself"),
        ("study,t1,r1,n1,t2,r2,n2\ns,A,1,9,B,2,9\ns,C,1,9,D,2,9\n", "Row 3.*also in row 2"),
        ("t[,1] t[,2] r[,1] r[,2] n[,1] n[,2] na[]\n1 2 3 4 9 9 3\n", "Row 2: It has 2 arms"),
        (build_workbook(One=ROWS, Two=ROWS), "“One”, “Two” all hold trial data"),
        (build_workbook(Data=ROWS)[:-40], "workbook cannot be read"),
        (b"\xd0\xcf\x11\xe0" + bytes(99), "save it again as .xlsx"),
        (b"\x89PNG\r\n\x1a\n\0\0\0", "not a table"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) and "\n" not in value else "",
)
def test_bad_input_names_the_row_and_the_remedy(source, message):
    with pytest.raises(DataError, match=message):
        read_network(source)


def test_all_problems_are_reported_in_row_order():
    text = (
        "Title\n\n" + CLEAN.replace("8,100", "x,100").replace("11,90", "91,90") + "Z,a+b,death,1,2"
    )
    with pytest.raises(DataError) as raised:
        read_network(text, reference="Placbo")
    assert "Did you mean “Placebo”" in str(raised.value)
    assert [p.location[:5] for p in raised.value.problems] == [
        "",
        "row 5",
        "row 7",
        "row 8",
        "row 8",
    ]


def test_suggested_options_resolve_their_problems():
    split = CLEAN.replace("11,90", "5,40\nsecond,A-B,Death,6,50")
    assert read_network(split, merge_arms=True, merge_names=True) == read_network(CLEAN)
    assert read_network(build_workbook(One=ROWS[:3], Two=ROWS), sheet="Two") == read_network(CLEAN)
    ambiguous = "study;t;r;n\n1;A;1;1.100\n1;B;1;2.200\n"
    assert read_network(ambiguous, decimal=",").evidence().n.tolist() == [1100, 2200]
    assert read_network(ambiguous, decimal=".").evidence().n.tolist() == [1.1, 2.2]


@pytest.mark.slow
def test_oversized_files_are_refused():
    with pytest.raises(DataError, match="20 MB"):
        read_network(bytes(20_000_001))
    with pytest.raises(DataError, match="1,000 columns"):
        read_network(HEADER + "1," * 2000)
    with zipfile.ZipFile(
        archive := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1
    ) as book:
        book.writestr("xl/sharedStrings.xml", bytes(101_000_000))
    with pytest.raises(DataError, match="too large once unpacked"):
        read_network(archive.getvalue())


SEED_TABLES = [
    CLEAN,
    "study;t;mean;sd;n;age\n1;A;1,5;2;9;40\n1;B;2;2,5;9;41\n",
    "study,ai,n1i,ci,n2i,yi,vi\n1,4,123,11,139,-0.89,0.33\n",
    "study,t1,t2,HR (95% CI),n1,n2\n1,A,B,0.7 (0.5-0.9),9,9\n1,C,B,0.8 (0.6-1.1),9,9\n",
    "study,dA,nA,dB,nB,dC,nC,time\n1,9,100,.,.,20,100,2\n",
    "study,treatment,y,se\n1,A,NA,0.3\n1,B,1,0.5\n1,C,2,0.6\n",
    "studlab,treat1,treat2,TE,seTE\ns,A,B,1,1\ns,A,C,3,1\ns,B,C,2,1\n",
    "trial,outcome,yi,vi,v1i,v2i\n1,x,1,4,4,1\n1,y,2,9,1,9\n",
    "id,author,year,treatment1,treatment2,n1,a1,b1,n2,a2,b2\n1,X,1999,A,B,9,1,NA,9,2,3\n",
    "t[,1] t[,2] r[,1] r[,2] n[,1] n[,2] na[] # name\n1 2 3 4 9 9 2 # One\nEND\n",
]
FRAGMENTS = [
    *',;\t\n"# 0-.',
    "NA",
    "1e308",
    "1e-320",
    "9" * 400,
    "²",
    "٣",
    "\0",
    "n",
    "t1",
    "se",
    "é",
]


@pytest.mark.slow
@settings(max_examples=600)
@given(
    st.sampled_from(SEED_TABLES),
    st.lists(
        st.tuples(st.integers(0, 160), st.integers(0, 6), st.sampled_from([*FRAGMENTS, ""])),
        max_size=4,
    ),
    st.booleans(),
)
def test_mutated_file_gives_a_valid_network_or_problems(text, changes, merge):
    for offset, length, fragment in changes:
        offset %= len(text) + 1
        text = text[:offset] + fragment + text[offset + length :]
    result = inspect_data(text.encode(), merge_arms=merge, merge_names=merge)
    if (network := result.network) is None:
        assert result.problems
    else:
        evidence = network.evidence()
        assert (abs(evidence.y) < 1e30).all() and (evidence.variance > 0).all()
        assert type(network).from_dict(network.to_dict()) == network


@given(st.binary(max_size=200), st.sampled_from([b"", b"PK\x03\x04", b"\xff\xfe", HEADER.encode()]))
def test_arbitrary_bytes_give_problems(content, start):
    assert inspect_data(start + content).problems


@pytest.mark.parametrize(
    ("studies", "is_assumed"), [(["X", "", "Y", ""], False), (["X", "Y", "", "X"], True)]
)
def test_empty_study_cells_are_an_assumption_unless_every_name_heads_a_block(studies, is_assumed):
    rows = [
        f"{study},{arm},5,50"
        for study, arm in zip(studies, "AABB" if is_assumed else "ABAB", strict=True)
    ]
    network = inspect_data("\n".join(["study,treatment,events,n", *rows])).network
    assert network.studies == ("X", "Y")
    assert any("continues" in notice for notice in network.notices) == is_assumed
