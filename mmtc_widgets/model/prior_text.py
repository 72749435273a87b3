"""Priors written as text, as on the command line."""

import re
from contextlib import suppress

from mmtc_widgets.model.errors import ModelError, validate_choice
from mmtc_widgets.model.priors import PRIOR_FAMILIES, Prior

_CALL = re.compile(r"(\w+)\s*\((.*)\)")


def parse_prior(text: str) -> Prior | float:
    """Parse a number, or a prior as `str` writes it: "HalfNormal(0.5)", "Turner(pain, ...)".

    Parameters
    ----------
    text : str
        A number, or a family's name with its arguments in order. Quotes are optional.
    """
    value = _parse_argument(text)
    if not isinstance(value, str):
        return value
    if not (match := _CALL.fullmatch(value)):
        raise ModelError(t"{text!r} is neither a number nor a prior such as HalfNormal(0.5).")
    family, arguments = match.groups()
    validate_choice("prior", family, PRIOR_FAMILIES)
    values = [_parse_argument(each) for each in arguments.split(",") if arguments.strip()]
    try:
        return PRIOR_FAMILIES[family](*values)
    except TypeError as error:
        raise ModelError(f"The prior {family} cannot be built from {values}.") from error


def _parse_argument(text: str) -> float | str:
    with suppress(ValueError):
        return float(text)
    return text.strip().strip("'\"")
