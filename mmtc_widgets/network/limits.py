"""Size limits on the data, all well above any published network."""

from mmtc_widgets.network.errors import DataError

LIMITS = {"studies": 5_000, "treatments": 100, "outcomes": 10, "study columns": 100}
MAX_BYTES = 20_000_000
MAX_ROWS = 250_000
MAX_COLUMNS = 1_000
MAX_CELLS = 5_000_000
MAX_NAME_LENGTH = 200
# Squares and reciprocals of numbers outside this range lose too much precision in float64.
MAX_NUMBER = 1e12
MIN_SPREAD = 1e-12


def check_count(kind: str, count: int) -> None:
    """Raise `DataError` if a count exceeds its limit.

    Parameters
    ----------
    kind : str
        A key of `LIMITS`.
    count : int
        The number of studies, treatments, outcomes or study columns.
    """
    if count > LIMITS[kind]:
        raise DataError(
            f"The data have {count:,} {kind}, and the limit is {LIMITS[kind]:,}. "
            "Check that the right columns were read, or analyse a part of the data."
        )


def check_bytes(size: int) -> None:
    """Raise `DataError` if a file exceeds `MAX_BYTES`.

    Parameters
    ----------
    size : int
        The file's size in bytes.
    """
    if size > MAX_BYTES:
        raise DataError(
            f"The file is larger than the limit of {MAX_BYTES // 1_000_000} MB. "
            "Save only the table of trial results and open that."
        )
