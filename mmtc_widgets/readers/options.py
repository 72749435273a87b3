"""The keyword options of `read_network` and `inspect_data`."""

import codecs
from collections.abc import Mapping, Sequence
from typing import Literal, TypedDict

from mmtc_widgets.network.assembly import DirectionOption, MeasureOption
from mmtc_widgets.network.errors import DataError, build_unknown_name_error

_SEPARATOR_ALIASES = {"tab": "\t", "\\t": "\t", "space": " "}


class ReadOptions(TypedDict, total=False):
    """Options for reading a table. `read_network` documents each one."""

    reference: str | None
    better: DirectionOption
    measure: MeasureOption
    columns: Mapping[str, object] | None
    outcomes: Sequence[str] | None
    sheet: str | Sequence[str] | None
    separator: str | None
    decimal: Literal[".", ","] | None
    encoding: str | None
    missing_values: Sequence[str | float] | None
    unmeasured_values: Sequence[str | float] | None
    merge_arms: bool
    merge_names: bool
    assume_equal_arms: bool
    drop_invalid_studies: bool


def normalize_options(options: ReadOptions) -> ReadOptions:
    """Validate the options, and wrap a single value in a list where a list is expected.

    Parameters
    ----------
    options : ReadOptions
        The keyword arguments as the caller passed them.

    Returns
    -------
    ReadOptions
        A normalized copy.
    """
    known_names = ReadOptions.__annotations__
    for name in options.keys() - known_names.keys():
        raise TypeError(str(build_unknown_name_error("option", name, known_names)))
    if (decimal := options.get("decimal")) not in (None, ".", ","):
        raise build_unknown_name_error("decimal mark", decimal, ".,")
    normalized = options.copy()
    if encoding := options.get("encoding"):
        try:
            codecs.lookup(encoding)
        except LookupError:
            raise DataError(t"encoding={encoding!r} is unknown. An example is 'cp1251'.") from None
    if (separator := options.get("separator")) is not None:
        separator = normalized["separator"] = _SEPARATOR_ALIASES.get(separator, separator)
        if len(separator) != 1 or separator in '"\r\n':
            raise DataError(t"separator must be one character, such as ';', not {separator!r}.")
    missing_values: object = options.get("missing_values")
    if isinstance(missing_values, str | int | float):
        normalized["missing_values"] = [missing_values]
    unmeasured_values: object = options.get("unmeasured_values")
    if isinstance(unmeasured_values, str | int | float):
        normalized["unmeasured_values"] = [unmeasured_values]
    if isinstance(outcomes := options.get("outcomes"), str):
        normalized["outcomes"] = [outcomes]
    return normalized
