"""A pin is named by what differs from the document as it was opened."""

import pytest

import mmtc_widgets as mw

NETWORK = mw.datasets.poison()
ACHANA = mw.Model.preset("achana-2b")
IMAGINED_ARMS = {arm: {"medicines": (80, 100)} for arm in ("UC", "E")}


def create_pin(session):
    session.pin()
    return session.state.pins[-1].name


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, "Joint model (Achana 2b)"),
        ({"model": mw.Model.preset("achana-3")}, "Borrowing model (Achana 3)"),
        ({"model": ACHANA.replace(within=0.8)}, "Within-study correlation 0.8"),
        (
            {"model": mw.Model.preset("liu-umtc").replace(sd=0.5)},
            "Separate outcomes (Liu UMTC), between-study SD 0.5",
        ),
        ({"network": NETWORK.switch_off("Kendrick 1999")}, "Without Kendrick 1999"),
        ({"network": NETWORK.remove_study("Kendrick 1999")}, "Without Kendrick 1999"),
        ({"network": NETWORK.switch_off(NETWORK.studies[:3])}, "Without 3 studies"),
        ({"network": NETWORK.switch_off(treatment="E")}, "Without Education"),
        (
            {"network": NETWORK.switch_off("Nansel 2002", outcome="pcc_number")},
            "Without Poison centre number in Nansel 2002",
        ),
        ({"network": NETWORK.add_study("New", IMAGINED_ARMS, imagined=True)}, "With New"),
        (
            {"network": NETWORK.set_result("Gielen 2007", "E", "medicines", events=9)},
            "Gielen 2007 edited",
        ),
        ({"mechanism": mw.Mechanism("mnar", 0.4)}, "40% hidden (MNAR)"),
        (
            {"model": ACHANA.replace(within=0.8), "seed": 2},
            "Within-study correlation 0.8, seed 2",
        ),
        (
            {
                "model": ACHANA.replace(within=0.8),
                "network": NETWORK.switch_off("Kendrick 1999"),
                "mechanism": mw.Mechanism("mar"),
                "seed": 2,
            },
            "Within-study correlation 0.8, without Kendrick 1999, 2 more changes",
        ),
    ],
)
def test_a_pin_is_named_by_what_differs(changes, expected):
    session = mw.Session(NETWORK, ACHANA)
    session.edit("Edit", **changes)
    assert create_pin(session) == expected


def test_switching_a_result_on_again_is_a_difference():
    session = mw.Session(NETWORK.switch_off("Nansel 2002", outcome="pcc_number"), ACHANA)
    session.network = NETWORK
    assert create_pin(session) == "With Poison centre number in Nansel 2002"


def test_a_rename_is_not_a_difference():
    session = mw.Session(NETWORK, ACHANA)
    session.network = session.network.rename_treatment("UC", "Control")
    session.network = session.network.rename_study("Gielen 2007", "Gielen")
    session.network = session.network.switch_off("Gielen")
    assert create_pin(session) == "Without Gielen"
