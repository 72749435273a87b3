"""A paper's figures beside ours, with a verdict by one rule."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mmtc_widgets.tables import Call, Column, Provenance, Result, create_result
from mmtc_widgets.tables.display import format_cell

ERROR_MULTIPLIER = 3
CLOSE_THRESHOLD = 0.25
BATCH_COUNT = 20
VERDICTS = ("agrees", "close", "differs")
VERDICT_RULE = (
    f"Agrees: the gap is within the paper's rounding plus {ERROR_MULTIPLIER} of our Monte Carlo "
    f"errors. Close: the remaining gap is under {CLOSE_THRESHOLD} posterior SDs (of the logarithm, "
    "for a ratio). Differs: anything more. The paper's own Monte Carlo error is unknown and is not "
    "allowed for."
)


@dataclass(frozen=True)
class Figure:
    """One published number and ours.

    Parameters
    ----------
    quantity : str
        The row's label.
    paper : str
        The number as printed, such as "0.50". Its digits give the rounding.
    ours : float
        Our value.
    error : float
        The Monte Carlo standard error of `ours`; 0 if that is exact.
    spread : float
        The posterior SD, of the logarithm if `ratio`. At 0 the verdict is never "close".
    ratio : bool
        Whether the numbers are ratios, which are compared on the log scale.
    note : str
        A remark shown beside the verdict.
    """

    quantity: str
    paper: str
    ours: float
    error: float = 0.0
    spread: float = 0.0
    ratio: bool = False
    note: str = ""

    @staticmethod
    def from_draws(
        quantity: str,
        paper: str,
        draws: ArrayLike,
        statistic: Callable[[Any], Any] = np.median,
        *,
        ratio: bool = False,
        note: str = "",
    ) -> Figure:
        """Create a figure from a statistic of draws, with its batch-means error.

        Parameters
        ----------
        quantity, paper, note : str
            As for `Figure`.
        draws : array_like
            Posterior draws, in their sampled order.
        statistic : callable
            Maps an array of draws to a number.
        ratio : bool
            Whether the draws are logarithms of the ratio that the paper prints.
        """
        values = np.ravel(np.asarray(draws, dtype=float))
        if len(values) < 2 * BATCH_COUNT:
            raise ValueError(f"{quantity}: {len(values)} draws are fewer than {2 * BATCH_COUNT}.")
        ours = float(statistic(values))
        batches = [statistic(batch) for batch in np.array_split(values, BATCH_COUNT)]
        error = float(np.std(batches, ddof=1)) / math.sqrt(BATCH_COUNT)
        if ratio:
            ours, error = math.exp(ours), math.exp(ours) * error
        return Figure(quantity, paper, ours, error, float(values.std(ddof=1)), ratio, note)

    @property
    def verdict(self) -> str:
        """One of `VERDICTS`, by `VERDICT_RULE`."""
        try:
            printed = Decimal(self.paper.replace("−", "-"))
        except AttributeError, InvalidOperation:
            raise ValueError(
                f'{self.quantity}: give the paper\'s figure as it is printed, such as "0.50", '
                f"not {self.paper!r}."
            ) from None
        rounding = 0.5 * 10.0 ** int(printed.as_tuple().exponent)
        nearest = min(max(self.ours, float(printed) - rounding), float(printed) + rounding)
        gap, error = abs(nearest - self.ours), self.error
        if self.ratio:
            gap, error = abs(math.log(nearest / self.ours)), error / self.ours
        excess = gap - ERROR_MULTIPLIER * error
        if excess <= 0:
            return "agrees"
        return "close" if excess < CLOSE_THRESHOLD * self.spread else "differs"


class _AgreementResult(Result):
    """A result that a notebook shows with every row and untruncated notes."""

    def _repr_html_(self) -> str:
        with pd.option_context("display.max_rows", None, "display.max_colwidth", None):
            return super()._repr_html_()


def agreement(
    figures: Iterable[Figure], notes: Iterable[str] = (), provenance: Iterable[Provenance] = ()
) -> Result:
    """Tabulate the paper's value, ours, our Monte Carlo error and the verdict, by quantity.

    Parameters
    ----------
    figures : iterable of Figure
        The rows.
    notes : iterable of str
        Sentences shown after the tally and the rule.
    provenance : iterable of Provenance
        Labels of the fits behind the figures.
    """
    figures, notes = list(figures), list(notes)
    frame = pd.DataFrame(
        [(row.quantity, row.paper, row.ours, row.error, row.verdict, row.note) for row in figures],
        columns=["quantity", "paper", "ours", "mc_error", "verdict", "note"],
    ).set_index("quantity")
    tally = ", ".join(f"{name}: {(frame['verdict'] == name).sum()}" for name in VERDICTS)
    if not any(frame["note"]):
        frame = frame.drop(columns="note")
    result = create_result(
        frame,
        title="Agreement with the paper",
        layout=[
            Column("quantity"),
            Column("paper", format=str),
            Column("ours", format=format_cell),
            Column("mc_error", "Monte Carlo error", format=format_cell),
            Column("verdict"),
            Column("note"),
        ],
        call=Call.to_function("tutorial.agreement", figures, notes),
        notes=[f"Of {len(frame)} figures, {tally}.", VERDICT_RULE, *notes],
        provenance=provenance,
    )
    return _AgreementResult(result).__finalize__(result)
