"""An experimental group and a control group in each row, as in metafor and meta."""

from mmtc_widgets.readers.assignment import ArmHeaders, LayoutMatch
from mmtc_widgets.readers.headers import (
    match_header,
    normalize_header,
    split_field,
    split_words,
    strip_label,
)
from mmtc_widgets.readers.roles import CONTROL_ARM, TREATMENT_ARM
from mmtc_widgets.readers.table import Table

_EXPERIMENTAL_WORDS = {
    *("e", "exp", "expt", "experimental", "t", "tr", "trt", "tx", "treat", "treated", "treatment"),
    *("i", "int", "intervention", "active", "drug", "verum", "ig", "eg"),
}
_CONTROL_WORDS = {
    *("c", "ctrl", "ctl", "ctr", "con", "cont", "control", "controls", "comp", "comparator"),
    *("comparison", "ref", "reference", "cg"),
}
_PLACEBO_WORDS = {"placebo", "plac", "pbo", "pla"}
# Pairs of whole headers, experimental first, with the stem that they share.
_HEADER_PAIRS = {
    ("ai", "ci"): "events",
    ("bi", "di"): "non-events",
    ("tpos", "cpos"): "events",
    ("tneg", "cneg"): "non-events",
    ("tdeath", "cdeath"): "events",
    ("tnodeath", "cnodeath"): "non-events",
    ("x1i", "x2i"): "events",
    ("t1i", "t2i"): "exposure",
    ("n1i", "n2i"): "n",
    ("m1i", "m2i"): "mean",
    ("sd1i", "sd2i"): "sd",
    # meta's `time` is person-time.
    ("timee", "timec"): "exposure",
    **{
        (prefix + suffix, prefix + "c"): stem
        for prefix, stem in {
            "n": "n",
            "r": "events",
            "e": "events",
            "x": "events",
            "d": "events",
            "m": "mean",
            "mean": "mean",
            "s": "sd",
            "sd": "sd",
        }.items()
        for suffix in "eti"
    },
}


def match_table(table: Table) -> LayoutMatch | None:
    """Match headers that come in pairs, such as "event.e" and "event.c", or "ai" and "ci".

    Parameters
    ----------
    table : Table
        The table.
    """
    if _has_lettered_series(table.headers):
        return None
    indices = {normalize_header(header): j for j, header in enumerate(table.headers)}
    arm_headers = _pair_by_words(table.headers)
    control_arm = next((a for _, a in arm_headers.values() if a != TREATMENT_ARM), CONTROL_ARM)
    for (experimental, control), stem in _HEADER_PAIRS.items():
        if experimental in indices and control in indices:
            arm_headers[indices[experimental]] = stem, TREATMENT_ARM
            arm_headers[indices[control]] = stem, control_arm
    if not any(split_field(stem) for stem, _ in arm_headers.values()):
        return None
    return LayoutMatch(table, arm_headers=arm_headers)


def _has_lettered_series(headers: list[str]) -> bool:
    """Return whether a header recurs with A, B and C, so that C and E are only letters."""
    letters_by_stem: dict[tuple[str, ...], set[str]] = {}
    for header in headers:
        words = [word.text for word in split_words(header)]
        for i, word in enumerate(words):
            letters_by_stem.setdefault((*words[:i], "", *words[i + 1 :]), set()).add(word)
    return any(letters >= {"a", "b", "c"} for letters in letters_by_stem.values())


def _pair_by_words(headers: list[str]) -> ArmHeaders:
    """Pair the headers that differ only in a word for the experimental or the control group."""
    experimental: dict[str, int] = {}
    controls: dict[str, tuple[int, str, str]] = {}
    for j, header in enumerate(headers):
        words = split_words(header)
        for word, following in zip(words, [*words[1:], None], strict=False):
            has_suffix = following is not None and following.text in ("group", "arm")
            end = following.end if following and has_suffix else word.end
            stem = strip_label(header[: word.start] + header[end:])
            if word.text in _EXPERIMENTAL_WORDS:
                experimental.setdefault(normalize_header(stem), j)
            elif word.text in _CONTROL_WORDS | _PLACEBO_WORDS:
                arm = "Placebo" if word.text in _PLACEBO_WORDS else CONTROL_ARM
                controls.setdefault(normalize_header(stem), (j, stem, arm))
    arm_headers: ArmHeaders = {}
    for key, (j, stem, arm) in controls.items():
        # "Treatment" and "Control" alone are handled as the columns that name the treatments.
        if key and key in experimental and experimental[key] != j:
            role = match_header(stem)
            stem = "treatment" if key == "name" or (role and role.field == "treatment") else stem
            arm_headers |= {experimental[key]: (stem, TREATMENT_ARM), j: (stem, arm)}
    return arm_headers
