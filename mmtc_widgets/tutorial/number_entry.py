"""Parses the number that a student types."""

import math
import re
import unicodedata

# Longer than any number that is typed by hand. It also bounds the echo in an error message.
MAX_ENTRY_LENGTH = 100

_PUNCTUATION = str.maketrans({"−": "-", "–": "-", "⁄": "/", "·": ".", "％": "%"})
_DECIMAL = r"(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?"
_ENTRY = re.compile(
    rf"""(?P<sign>[-+]?)\s*
    (?:
        (?P<whole>\d*)\s*(?P<vulgar>[¼-¾⅐-⅞])
      | (?:(?P<mixed>\d+)\s+)?(?P<numerator>{_DECIMAL})\s*/\s*(?P<denominator>{_DECIMAL})
      | (?P<decimal>{_DECIMAL})
    )\s*(?P<percent>%|per\s?cent)?""",
    re.VERBOSE | re.IGNORECASE,
)
# Digits in groups of three. Before a slash, a space belongs to a mixed fraction: 1 125/250.
_GROUPED_DIGITS = re.compile(
    r"""(?<![\d.,])[1-9]\d{0,2}
    (?:(?:,\d{3})+|(?:\.\d{3})+|(?:[ \u00a0\u202f]\d{3})++(?!\s*/))
    (?!\d)(?=(?P<decimals>[.,]\d)?)""",
    re.VERBOSE,
)
# Read as decimals, 20,000 and 210,000 would be whole numbers typed to five or six digits.
_ROUND_THOUSANDS = re.compile(r"\d{2,3},000")


def parse_number(entry: str, *, is_count: bool = False) -> float:
    """Parse a decimal (0.25, 0,25, −2.5e-1), a fraction (1/4, ¼, 1 1/4) or a percentage (25%).

    Thousands separators are accepted where they cannot be decimal ones: 1 250, 1,250.5, 210,000.

    Parameters
    ----------
    entry : str
        The typed text.
    is_count : bool
        Whether a whole number is expected, so that 1,250 means 1250.

    Raises
    ------
    ValueError
        If `entry` is not one finite number, or is ambiguous. The message is for the student.
    """
    text = entry.strip().translate(_PUNCTUATION)
    if len(text) > MAX_ENTRY_LENGTH:
        raise ValueError(f"The answer is longer than {MAX_ENTRY_LENGTH} characters.")
    text = _GROUPED_DIGITS.sub(lambda group: _remove_separators(group, is_count=is_count), text)
    match = _ENTRY.fullmatch(text)
    number = _evaluate_entry(match) if match else math.nan
    if not math.isfinite(number):
        raise ValueError(f"“{entry.strip()}” is not a number. Type one such as 0.25, 1/4 or 25%.")
    return number


def _remove_separators(group: re.Match[str], *, is_count: bool) -> str:
    """Remove thousands separators. Raise `ValueError` if one could be a decimal separator."""
    text = group[0]
    separator, *other_separators = re.findall(r"\D", text)
    digits = re.sub(r"\D", "", text)
    if group["decimals"]:
        # One character cannot be both separators, so 1,250,5 is left to be refused.
        return text if group["decimals"][0] == separator else digits
    if other_separators or separator.isspace():
        return digits
    if separator == "." and not is_count:
        return text
    if separator == "," and (is_count or _ROUND_THOUSANDS.fullmatch(text)):
        return digits
    if is_count:
        raise ValueError(f"“{text}” can be read in two ways. Type a count with digits only.")
    raise ValueError(
        f"“{text}” can be read in two ways. Type {digits} if the comma separates thousands, "
        f"or {float(text.replace(',', '.')):g} if it is a decimal comma."
    )


def _evaluate_entry(match: re.Match[str]) -> float:
    def read_group(name: str) -> float:
        return float((match[name] or "0").replace(",", "."))

    if match["vulgar"]:
        magnitude = read_group("whole") + unicodedata.numeric(match["vulgar"])
    elif match["decimal"]:
        magnitude = read_group("decimal")
    else:
        denominator = read_group("denominator") or math.nan
        magnitude = read_group("mixed") + read_group("numerator") / denominator
    return magnitude * (-1 if match["sign"] == "-" else 1) / (100 if match["percent"] else 1)
