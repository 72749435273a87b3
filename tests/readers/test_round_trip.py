"""Random networks, written in every layout with decoy columns, are never read differently."""

import csv
import io
from itertools import combinations
from math import exp, sqrt
from random import Random
from typing import NamedTuple

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mmtc_widgets import inspect_data
from tests.readers.support import build_workbook, get_effect, get_numbers

TREATMENTS = ["Placebo", "Aspirin", "Drug B 10 mg", "C+D"]
Z_975 = 1.959963984540054


class Arm(NamedTuple):
    treatment: str
    events: int
    n: int
    mean: float
    sd: float

    @property
    def variance(self):
        return self.sd**2 / self.n


class Trial(NamedTuple):
    name: str
    arms: list[Arm]


def draw_trials(random, arm_counts, treatments=TREATMENTS):
    """Return trials whose first arm is the control, with means that may serve as log ratios."""
    trials = []
    for index in range(random.randint(1, 5)):
        others = random.sample(treatments[1:], random.choice(arm_counts) - 1)
        arms = [
            Arm(
                name,
                random.randint(2, 30),
                random.randint(31, 200),
                random.randint(-90, 90) / 100,
                random.randint(100, 300) / 100,
            )
            for name in [treatments[0], *others]
        ]
        trials.append(Trial(f"Kim, {'ABCDE'[index]} 200{index}", arms))
    return trials


def get_cells(arm, kind):
    return (arm.events, arm.n) if kind == "counts" else (arm.n, arm.mean, arm.sd)


def choose_headers(random, kind):
    if kind == "counts":
        return random.choice(["events", "r", "responders"]), random.choice(["n", "N", "Total"])
    return "n", random.choice(["mean", "Mean"]), random.choice(["sd", "SD", "std.dev"])


# Each writer returns the trials that it wrote, and one (trial, cells by header) pair per row.


def write_long(random, kind, pattern="{}"):
    trials, headers = draw_trials(random, [2, 3]), choose_headers(random, kind)
    names = [pattern.format(header) for header in headers]
    return trials, [
        (
            t,
            {
                "study": t.name,
                "treatment": a.treatment,
                **dict(zip(names, get_cells(a, kind), strict=True)),
            },
        )
        for t in trials
        for a in t.arms
    ]


def write_labelled(random, kind):
    return write_long(random, kind, random.choice(["pain_{}", "{} pain", "{} (pain)"]))


def write_wide(random, kind):
    trials, headers = draw_trials(random, [2, 3]), ("treat", *choose_headers(random, kind))
    pattern = random.choice(["{}{}", "{}.{}", "{}_arm{}"])
    rows = []
    for trial in trials:
        row = {"study": trial.name}
        for number in 1, 2, 3:
            arm = trial.arms[number - 1] if number <= len(trial.arms) else None
            cells = (arm.treatment, *get_cells(arm, kind)) if arm else ["NA"] * len(headers)
            row |= {pattern.format(h, number): c for h, c in zip(headers, cells, strict=True)}
        rows.append((trial, row))
    return trials, rows


def write_groups(trials, kind, experimental, control, name_columns):
    return trials, [
        (
            trial,
            name_columns(trial, arm)
            | dict(zip(experimental, get_cells(arm, kind), strict=True))
            | dict(zip(control, get_cells(trial.arms[0], kind), strict=True)),
        )
        for trial in trials
        for arm in trial.arms[1:]
    ]


def write_two_groups(random, kind):
    trials, headers = (
        draw_trials(random, [2, 3], ["Control", "gum", "patch"]),
        choose_headers(random, kind),
    )
    patterns = random.choice(
        [("{}.e", "{}.c"), ("Intervention {}", "Control {}"), ("{} (T)", "{} (C)")]
    )
    groups = ([pattern.format(header) for header in headers] for pattern in patterns)
    return write_groups(trials, kind, *groups, lambda t, a: {"study": t.name, "drug": a.treatment})


def write_metafor(random, kind):
    trials = draw_trials(random, [2], ["Control", "Treatment"])
    groups = {"counts": ("ai n1i", "ci n2i"), "means": ("n1i m1i sd1i", "n2i m2i sd2i")}[kind]
    return write_groups(trials, kind, *map(str.split, groups), lambda t, _: {"study": t.name})


def write_revman_web(random, kind):
    trials = draw_trials(random, [2], ["Control", "Treatment"])
    stems = ("cases", "N") if kind == "counts" else ("N", "mean", "SD")
    groups = ([f"{group} {stem}" for stem in stems] for group in ("Experimental", "Control"))
    return write_groups(
        trials, kind, *groups, lambda t, _: {"Analysis name": "Pain", "Study": t.name, "Mean": 0.5}
    )


def write_revman5(random, kind):
    trials = draw_trials(random, [2], ["Sham", "Drug"])
    stems = ("Events", "Total") if kind == "counts" else ("Total", "Mean", "SD")
    groups = ([f"{stem} {number}" for stem in stems] for number in (1, 2))
    common = {"Comparison Number": 1, "Outcome Number": 1, "Subgroup Number": 0, "Data Type": ""}
    common |= {"Group Label 1": "", "Group Label 2": ""}
    common |= {f"{stem} {k}": 0 for stem in ("Events", "Total", "Mean", "SD") for k in (1, 2)}
    _, rows = write_groups(trials, kind, *groups, lambda t, _: common | {"Name": t.name})
    heading = common | {"Name": "Pain", "Data Type": "DIC" if kind == "counts" else "CON"}
    heading |= {"Group Label 1": "Drug", "Group Label 2": "Sham", "Total 1": 500, "Total 2": 500}
    return trials, [(trials[0], heading), *rows]


def write_stata(random, kind):
    trials = draw_trials(random, [2, 3], list("ABCD"))
    stems = ("d", "n") if kind == "counts" else ("n", "mean", "sd")
    empty = {stem + treatment: "." for treatment in "ABCD" for stem in stems}
    return trials, [
        (
            t,
            {"study": t.name, **empty}
            | {
                s + a.treatment: c
                for a in t.arms
                for s, c in zip(stems, get_cells(a, kind), strict=True)
            },
        )
        for t in trials
    ]


def write_comparisons(random, describe):
    trials, rows = draw_trials(random, [2, 3]), []
    for trial in trials:
        for pair in combinations(trial.arms, 2):
            first, second = random.sample(pair, 2)
            effect = first.mean - second.mean, sqrt(first.variance + second.variance)
            names = {"studlab": trial.name, "treat1": first.treatment, "treat2": second.treatment}
            rows.append((trial, names | describe(first, second, *effect)))
    return trials, rows


def write_netmeta(random, _):
    def describe(first, second, effect, se):
        appended = {
            f"{field}{number}": getattr(arm, field)
            for number, arm in ((1, first), (2, second))
            for field in ("n", "mean", "sd")
        }
        return {"TE": effect, "seTE": se, **appended, "Treatment1": "Placebo", "y1": 9.5}

    return write_comparisons(random, describe)


def write_ratios(random, _):
    header = random.choice(["HR", "Odds ratio", "effect"])

    def describe(first, second, effect, se):
        limits = {"lower": exp(effect - Z_975 * se), "upper": exp(effect + Z_975 * se)}
        return {header: exp(effect), **limits}

    return write_comparisons(random, describe)


def write_outcome_columns(random, _):
    def describe(first, second, effect, se):
        return {"TE1": effect, "seTE1": se, "TE2": -2 * effect, "seTE2": 2 * se}

    return write_comparisons(random, describe)


def write_baseline_contrasts(random, _):
    trials, rows = draw_trials(random, [2, 3]), []
    for trial in trials:
        baseline, *others = trial.arms
        cells = [("NA", sqrt(baseline.variance))]
        cells += [(a.mean - baseline.mean, sqrt(a.variance + baseline.variance)) for a in others]
        rows += [
            (trial, {"study": trial.name, "treatment": arm.treatment, "diff": diff, "std.err": se})
            for arm, (diff, se) in zip(trial.arms, cells, strict=True)
        ]
    return trials, rows


def write_mvmeta(random, _):
    trials = draw_trials(random, [2], ["Control", "Treatment"])
    return trials, [
        (t, {"study": t.name, "y1": b.mean - a.mean, "V11": a.variance + b.variance}
         | {"y2": 0.3, "V22": 0.5, "V12": 0.01})
        for t in trials
        for a, b in [t.arms]
    ]  # fmt: skip


ARM_WRITERS = [
    *(write_long, write_labelled, write_wide, write_two_groups, write_metafor),
    *(write_revman5, write_revman_web, write_stata),
]
CONTRAST_WRITERS = [
    *(write_netmeta, write_ratios, write_outcome_columns, write_baseline_contrasts, write_mvmeta)
]
CASES = [(writer, kind) for writer in ARM_WRITERS for kind in ("counts", "means")]
CASES += [(writer, "contrasts") for writer in CONTRAST_WRITERS]

# Each decoy gives a row's cells from the random generator, the row's index and its trial.
DECOYS = [
    lambda r, i, t: {"year": int(t.name[-4:])},
    lambda r, i, t: {"id": i + 1},
    lambda r, i, t: {"": i},
    lambda r, i, t: {"author": "Kim"},
    lambda r, i, t: {"Risk of bias": r.choice(["low", "high; see notes"])},
    lambda r, i, t: {"age": r.randint(18, 30)},
    lambda r, i, t: {"age_mean": r.randint(400, 600) / 10, "age_sd": r.randint(5, 9)},
    lambda r, i, t: {"baseline mean": r.randint(10, 20), "baseline sd": r.randint(2, 5)},
    lambda r, i, t: {"n_male": r.randint(0, 30)},
    lambda r, i, t: {"dose1": r.randint(0, 30), "dose2": r.randint(0, 30)},
    lambda r, i, t: {"dropouts": r.randint(0, 30)},
    lambda r, i, t: {"n randomised": r.randint(200, 300)},
    lambda r, i, t: {"x": r.randint(0, 30)},
    lambda r, i, t: {"arm": i % 2 + 1},
    lambda r, i, t: {"group": r.choice(["adults", "children"])},
    lambda r, i, t: {"weight": r.random(), "p": r.random()},
    lambda r, i, t: {"% female": r.randint(0, 100)},
]


def serialize_rows(random, rows):
    headers = list(rows[0])
    if random.random() < 0.3:
        random.shuffle(headers)
    table = [headers, *([row[header] for header in headers] for row in rows)]
    if (separator := random.choice([",", ",", ";", ";", "\t", "\t", None])) is None:
        return build_workbook(Data=table)
    csv.writer(text := io.StringIO(), delimiter=separator).writerows(table)
    return text.getvalue().encode()


def assert_network_equals(network, trials, kind, outcome_count):
    assert network.studies == tuple(trial.name for trial in trials)
    assert len(network.outcomes) == outcome_count
    for name, arms in trials:
        assert set(network.study(name).arms) == {arm.treatment for arm in arms}
        if kind != "contrasts":
            assert get_numbers(network, name) == {a.treatment: get_cells(a, kind) for a in arms}
            continue
        for a, b in combinations(arms, 2):
            actual = get_effect(network, name, a.treatment, b.treatment, min(network.outcomes))
            expected = a.mean - b.mean, sqrt(a.variance + b.variance)
            assert actual == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize(("writer", "kind"), CASES, ids=lambda v: getattr(v, "__name__", v))
@settings(max_examples=25, derandomize=True, deadline=None)
@given(
    seed=st.integers(0, 2**32), decoys=st.lists(st.sampled_from(DECOYS), max_size=3, unique=True)
)
def test_table_is_read_back_equal_or_raises_a_question(writer, kind, seed, decoys):
    random = Random(seed)
    trials, rows = writer(random, kind)
    for decoy in decoys:
        rows = [(t, decoy(random, i, t) | row) for i, (t, row) in enumerate(rows)]
    result = inspect_data(serialize_rows(random, [row for _, row in rows]))
    if result.network is None:
        assert all(problem.answers for problem in result.problems), result
        # Without decoys, only ratios under a vague header leave any doubt.
        assert decoys or "effect" in rows[0][1], result
    else:
        outcome_count = 2 if writer in (write_outcome_columns, write_mvmeta) else 1
        assert_network_equals(result.network, trials, kind, outcome_count)
