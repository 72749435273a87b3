"""The vocabulary of column headers, and the splitting of a header into field, arm and label."""

import re
from functools import lru_cache
from typing import NamedTuple

from mmtc_widgets.network.measures import Measure
from mmtc_widgets.readers.roles import RESULT_FIELDS, Role

_RATIO_MEASURES: dict[str, Measure] = {
    **dict.fromkeys(("or", "oddsratio"), "log_odds"),
    **dict.fromkeys(("hr", "hazardratio"), "log_hazard"),
    **dict.fromkeys(("irr", "rateratio", "incidencerateratio"), "log_rate"),
    **dict.fromkeys(("rr", "riskratio", "relativerisk", "ratio", "rom"), "log_ratio"),
}
_LOG_RATIO_MEASURES: dict[str, Measure] = {
    prefix + name: measure for prefix in ("log", "ln") for name, measure in _RATIO_MEASURES.items()
} | {"lor": "log_odds", "lhr": "log_hazard", "lrr": "log_ratio", "logte": "log_ratio"}
_DIFFERENCE_MEASURES: dict[str, Measure] = {
    **dict.fromkeys(("md", "wmd", "meandifference", "rd", "riskdifference"), "contrast"),
    **dict.fromkeys(("smd", "hedgesg", "cohensd", "stdmeandifference"), "standardised"),
    **dict.fromkeys(("standardisedmeandifference", "standardizedmeandifference"), "standardised"),
}
_MEASURE_NAMES = _RATIO_MEASURES | _LOG_RATIO_MEASURES | _DIFFERENCE_MEASURES
_CONTRAST_NAMES = ("te", "diff", "diffs", "effect", "es", *_MEASURE_NAMES)


def _list_limit_headers(words: str, abbreviations: str) -> str:
    patterns = "{} {}ci ci{} {}cl {}limit {}bound {}cilimit {}confidencelimit"
    return " ".join([*(patterns.replace("{}", word) for word in words.split()), abbreviations])


# These name the treatment if the column holds text. Numbers under them may be the group's size.
GROUP_NAME_HEADERS = tuple(
    f"{word}{suffix}"
    for word in ("treatment", "intervention", "experimental")
    for suffix in ("arm", "group")
)
# Headers without case or punctuation. Of two equivalent columns, the earlier header is used.
_HEADERS_BY_FIELD = {
    "study": "study studlab studyname studylabel studyc trial trialname studyid trialid studyn "
    "studyno studynumber studies author authors firstauthor authoryear authorandyear "
    "studyorsubgroup name id s",
    "treatment": "treatment treatmentname treatlong intlong trtc treat trt intervention int t tx "
    "drug agent medication therapy regimen trtn interventionname drugname treatments "
    f"experimental experimentaltreatment {' '.join(GROUP_NAME_HEADERS)} armname arm group grp",
    "outcome": "outcome outcomename endpoint outcomes",
    "events": "events event r responders nevents numberofevents noofevents numevents nresponders "
    "cases ev xi x",
    "non_events": "nonevents noevents nonresponders",
    "n": "n samplesize total ntotal totaln participants patients npatients nparticipants "
    "numberofpatients numberofparticipants subjects ni size sample nrandomised nrandomized "
    "nanalysed nanalyzed",
    "exposure": "exposure personyears persontime patientyears personmonths persondays pyears "
    "pyrs py ptime ti",
    "time": "time",
    "mean": "mean mi y",
    "sd": "sd sdi stddev stdev standarddeviation",
    "se": "se sete stderr stderror standarderror sei sem lnse logse "
    + " ".join(f"se{name} {name}se" for name in _CONTRAST_NAMES if name != "diff"),
    "variance": "variance vi var v vararm1 "
    + " ".join(f"var{name} {name}var" for name in _CONTRAST_NAMES),
    "difference": "difference differences diff te yi "
    + " ".join([*_DIFFERENCE_MEASURES, *_LOG_RATIO_MEASURES])
    + " effect effectsize es estimate effectestimate",
    "ratio": " ".join(_RATIO_MEASURES),
    "lower": _list_limit_headers("lower low", "lci lcl ll lb cilb cill cil cistart conflow"),
    "upper": _list_limit_headers("upper high", "uci ucl ul ub ciub ciul ciu ciend confhigh"),
    "se_difference": "sediff sedifference diffse",
    "arms": "na narms",
    "imagined": "imagined",
}
_VOCABULARY = {
    header: (field, rank)
    for field, headers in _HEADERS_BY_FIELD.items()
    for rank, header in enumerate(headers.split())
}
# These name a field only as a whole header. Inside a longer one they are ordinary words.
_WHOLE_HEADERS_ONLY = {
    *("time", "size", "sample", "subjects", "low", "high", "effect", "estimate", "ratio", "v"),
    *("es", "rd", "ti", "py", "mi", "rom"),
}
# Words for a participant characteristic or a baseline value, which is not an outcome.
_COVARIATE_WORDS = {
    *("age", "baseline", "base", "bl", "pre", "pretest", "male", "males", "female", "females"),
    *("men", "women", "sex", "gender", "dose", "dosage", "mg", "duration", "year", "height"),
    *("covar", "covariate", "rob", "id", "arm", "row", "index", "order", "sessions", "code"),
}
# Words for a summary that is not a number of people.
_NON_COUNT_WORDS = {
    *("percent", "percentage", "pct", "perc", "proportion", "prop", "rate", "rates"),
    *("median", "iqr"),
}
_CONFIDENCE_LEVEL_HEADER = re.compile(r"(ci|conf|confidence)(level|percent|pct)")
_YEAR_HEADER = re.compile(
    r"(pub|publication|study|trial)?(year|yr)((of)?(pub|publication|published|study))?"
)
_IDENTIFIER_HEADER = re.compile(
    r"(study|trial|ref|reference|record|paper|article|report|pub|nct|registration)"
    r"(id|no|nr|num|number|code)|nct|pmid|doi|citation|registration"
)
_PERSON_TIME = re.compile(
    r"(total)?((person|patient|participant|pt)(years?|yrs?|months?|weeks?|days?|time)"
    r"(atrisk|offollowup|followup|ofexposure)?|exposure(time|years)|timeatrisk)"
)
_CONFIDENCE_LEVEL = re.compile(r"(?<![\d.])([89]\d(?:\.\d+)?(?=\s*%)|80|90|95|99)\s*%?(?!\d)")
# "No. events" counts the events, whereas "No events" counts those without one.
_NUMBER_OF = re.compile(r"^(?:(?:no\.?|number)\s+of|no\.|number)\s+", re.IGNORECASE)
_ARM_SUFFIX = re.compile(
    r"(?P<stem>.*?[^\W\d_].*?)[\W_]*(?:(?<![a-z])(?:arm|group|grp)[\W_]*)?"
    r"(?<!\d)(?P<arm>\d{1,2})(?P<tail>\W*long|[\])])?",
    re.IGNORECASE,
)
_ARM_INFIX = re.compile(
    r"(?P<head>.*[\W_]|)(?:arm|group|grp|treatment|t)[\W_]*(?P<arm>\d{1,2})[\W_]+(?P<tail>.+)",
    re.IGNORECASE,
)
_WORD = re.compile(r"[A-Z]+(?![^\W\d_A-Z])|[A-Z]?[^\W\d_A-Z]+|\d+")
_LABEL_PUNCTUATION = " _.:-,"
# Bounds the cost of the patterns above on text that is not a header.
_MAX_HEADER_LENGTH = 100
_MAX_FIELD_WORDS = 4


class Word(NamedTuple):
    """A lower-case word of a header, with its span in the header."""

    text: str
    start: int
    end: int


def normalize_header(header: str) -> str:
    """Remove case, spacing and punctuation.

    Parameters
    ----------
    header : str
        A column header or a short label.
    """
    return "".join(filter(str.isalnum, header.casefold()))


def split_words(header: str) -> list[Word]:
    """Split a header at punctuation, digits and changes of case: "rPASI75" gives r, pasi, 75.

    Parameters
    ----------
    header : str
        A column header.
    """
    matches = _WORD.finditer(header[:_MAX_HEADER_LENGTH])
    return [Word(match[0].casefold(), *match.span()) for match in matches]


def strip_label(text: str) -> str:
    """Remove separators, and enclosing or unmatched brackets, from the ends of a label.

    Parameters
    ----------
    text : str
        The part of a header that remains when its field or arm is removed.
    """
    text = re.sub(r"\(\s*\)|\[\s*\]", "", text).strip(_LABEL_PUNCTUATION)
    if text.count("(") != text.count(")") or (text[:1], text[-1:]) == ("(", ")"):
        text = text.strip(_LABEL_PUNCTUATION + "()")
    return text


def split_arm_number(header: str) -> tuple[str, int | None]:
    """Split a header such as "r[,2]", "treat2.long" or "Arm 2 events" into its stem and arm.

    Parameters
    ----------
    header : str
        A column header.

    Returns
    -------
    stem : str
    arm : int or None
        None if the header has no arm number.
    """
    if len(header) <= _MAX_HEADER_LENGTH:
        if match := _ARM_INFIX.fullmatch(header):
            return match["head"] + match["tail"], int(match["arm"])
        if match := _ARM_SUFFIX.fullmatch(header):
            tail = (match["tail"] or "").strip("])")
            return match["stem"] + tail, int(match["arm"])
    return header, None


def _look_up(header: str) -> tuple[str, int] | None:
    """Return the field and the rank of a header that has no arm number."""
    limit = _VOCABULARY.get(normalize_header(_CONFIDENCE_LEVEL.sub("", header)))
    if limit and limit[0] in ("lower", "upper"):
        return limit
    if re.fullmatch(r"n[_. ]a|nA", header):  # The size of arm A, not the number of arms.
        return None
    if _PERSON_TIME.fullmatch(normalize_header(header)):
        return _VOCABULARY["personyears"]
    if "%" in header:
        return None
    names = (_NUMBER_OF.sub("n", header), header)
    return next(filter(None, (_VOCABULARY.get(normalize_header(name)) for name in names)), None)


@lru_cache(maxsize=4096)
def match_header(header: str) -> Role | None:
    """Return the role of a conventional header, or None.

    Parameters
    ----------
    header : str
        A column header, such as "sampleSize" or "event2".
    """
    if header.startswith("correlation:"):
        return Role("correlation", None, header.partition(":")[2].strip())
    if match := re.fullmatch(r"v(\d)i", header.casefold()):
        return Role("covariance", int(match[1]))
    if found := _look_up(header):
        return Role(found[0])
    stem, arm = split_arm_number(header)
    if arm is None or not (found := _look_up(stem)):
        return None
    field = "treatment" if normalize_header(stem) == "name" else found[0]
    return Role(field, arm) if field in ("treatment", *RESULT_FIELDS) else None


def get_header_rank(header: str) -> int:
    """Return a header's precedence among the headers of its field; the lowest is preferred.

    Parameters
    ----------
    header : str
        A column header. One that is not conventional ranks last.
    """
    found = _look_up(header) or _look_up(split_arm_number(header)[0])
    return found[1] if found else len(_VOCABULARY)


def split_field(header: str) -> tuple[str, str] | None:
    """Split a header such as "death_events", "mean pain" or "rPASI" into its field and label.

    Parameters
    ----------
    header : str
        A column header with no arm number.

    Returns
    -------
    tuple of str or None
        The field and the label. The label is empty if the whole header names the field.
    """
    if found := _look_up(header):
        return (found[0], "") if found[0] in RESULT_FIELDS else None
    words = split_words(header)
    for word_count in range(min(len(words) - 1, _MAX_FIELD_WORDS), 0, -1):
        suffix_start, prefix_end = words[-word_count].start, words[word_count - 1].end
        candidates = [
            (found[0], strip_label(label))
            for part, label in (
                (header[suffix_start:], header[:suffix_start]),
                (header[:prefix_end], header[prefix_end:]),
            )
            if normalize_header(part) not in _WHOLE_HEADERS_ONLY
            if (found := _look_up(part)) and found[0] in RESULT_FIELDS
            if normalize_header(label) and label.strip(" ()") != "%"
        ]
        if candidates:
            # In "total_cholesterol_mean" the first word belongs to the label.
            return candidates[0]
    return None


def find_measure(text: str) -> Measure | None:
    """Return the effect measure that a header or a cell names, such as "logHR" or "SMD".

    Parameters
    ----------
    text : str
        A header or a cell.
    """
    words = [word.text for word in split_words(text)]
    for word_count in range(min(len(words), _MAX_FIELD_WORDS), 0, -1):
        for start in range(len(words) - word_count + 1):
            name = "".join(words[start : start + word_count])
            if measure := _MEASURE_NAMES.get(name) or _MEASURE_NAMES.get(name.removeprefix("se")):
                return measure
    return None


def is_measure_name(text: str) -> bool:
    """Return whether the whole text names an effect measure.

    Parameters
    ----------
    text : str
        A cell.
    """
    return normalize_header(text) in _MEASURE_NAMES


def is_ratio_name(text: str) -> bool:
    """Return whether the whole text names a ratio that is not logged, such as "HR".

    Parameters
    ----------
    text : str
        A cell.
    """
    return normalize_header(text) in _RATIO_MEASURES


def find_confidence_level(header: str) -> float:
    """Return the confidence level that a limit's header states, or 0.95.

    Parameters
    ----------
    header : str
        The header of a column of confidence limits.
    """
    match = _CONFIDENCE_LEVEL.search(header)
    return float(match[1]) / 100 if match and ("%" in match[0] or _look_up(header)) else 0.95


def is_confidence_level_header(header: str) -> bool:
    """Return whether a header, such as "CI level", names each row's confidence level.

    Parameters
    ----------
    header : str
        A column header.
    """
    return bool(_CONFIDENCE_LEVEL_HEADER.fullmatch(normalize_header(header)))


def is_non_count_header(header: str) -> bool:
    """Return whether a header names a percentage, a rate or a median, which is not a count.

    Parameters
    ----------
    header : str
        A column header. In "50% response" the percentage is a threshold, and does not apply.
    """
    words = {word.text for word in split_words(header)}
    return bool(words & _NON_COUNT_WORDS or re.search(r"(?<![\d ])\s*%", header))


def is_dose_header(header: str) -> bool:
    """Return whether a header names a dose.

    Parameters
    ----------
    header : str
        A column header.
    """
    return any(word.text in ("dose", "dosage", "mg") for word in split_words(header))


def is_covariate_header(header: str) -> bool:
    """Return whether a header names a participant characteristic, such as "mean age".

    Parameters
    ----------
    header : str
        A column header or a label.
    """
    words = {word.text for word in split_words(header)}
    return bool(words & _COVARIATE_WORDS) and "change" not in words


def is_position_header(header: str) -> bool:
    """Return whether a header, such as "arm", holds a position or a subgroup as often as a name.

    Parameters
    ----------
    header : str
        A column header.
    """
    return normalize_header(header) in ("arm", "group", "grp")


def is_year_header(header: str) -> bool:
    """Return whether a header names the year of publication.

    Parameters
    ----------
    header : str
        A column header.
    """
    return bool(_YEAR_HEADER.fullmatch(normalize_header(header)))


def is_identifier_header(header: str) -> bool:
    """Return whether a header names a study's name, number or registration.

    Parameters
    ----------
    header : str
        A column header.
    """
    return match_header(header) == Role("study") or bool(
        _IDENTIFIER_HEADER.fullmatch(normalize_header(header))
    )
