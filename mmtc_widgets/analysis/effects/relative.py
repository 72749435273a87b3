"""Relative effects against any comparator."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Literal
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mmtc_widgets.analysis.effects.basis import label_basis
from mmtc_widgets.analysis.summary import (
    DEFAULT_LEVEL,
    get_name_index,
    get_outcome_indices,
    summarize_draws,
)
from mmtc_widgets.array_types import Floats
from mmtc_widgets.model import Model
from mmtc_widgets.network import MEASURES, Labels
from mmtc_widgets.network.evidence import Evidence
lazy from mmtc_widgets.inference.posterior import Posterior

type EffectScale = Literal["log", "ratio"]

QUANTILE_COLUMNS = ("lower", "median", "upper", "predictive_lower", "predictive_upper")
MOMENT_COLUMNS = ("mean", "sd")
UNBOUNDED_REASON = "the only evidence is an arm with 0% or 100% events"

_MAX_LOG_RATIO = 300.0  # below the overflow of exp, and of its square in an SD

# A live forest plot summarises its pins and the previous fit again with every batch of draws.
_TABLE_CACHE: WeakKeyDictionary[Posterior, dict[Hashable, pd.DataFrame]] = WeakKeyDictionary()


def get_comparator_index(evidence: Evidence, comparator: str | None) -> int:
    """Return the comparator's index among the treatments.

    Parameters
    ----------
    evidence : Evidence
        The data.
    comparator : str or None
        A treatment's name, or None for the reference.
    """
    return 0 if comparator is None else get_name_index(comparator, evidence.treatments, "treatment")


def get_ratio_outcomes(evidence: Evidence) -> tuple[str, ...]:
    """Return the outcomes whose effects are log ratios.

    Parameters
    ----------
    evidence : Evidence
        The data.
    """
    pairs = zip(evidence.outcomes, evidence.measures, strict=True)
    return tuple(outcome for outcome, measure in pairs if MEASURES[measure].is_ratio)


def validate_scale(scale: object) -> None:
    """Raise `ValueError` unless `scale` is "log" or "ratio".

    Parameters
    ----------
    scale : object
        The value that the user gave.
    """
    if scale not in ("log", "ratio"):
        raise ValueError(f"scale must be 'log' or 'ratio', not {scale!r}.")


def compute_effects(
    posterior: Posterior,
    comparator: str | None = None,
    *,
    outcome: str | Sequence[str] | None = None,
    scale: EffectScale = "log",
    level: float = DEFAULT_LEVEL,
    predictive: bool = False,
) -> pd.DataFrame:
    """Summarise each treatment's effect against the comparator.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    comparator, outcome, scale, level, predictive
        As for `Fit.effects`.

    Returns
    -------
    DataFrame
        One row per outcome and treatment, with NaN where `basis` is "none".
    """
    validate_scale(scale)
    options = (
        get_comparator_index(posterior.evidence, comparator),
        tuple(get_outcome_indices(posterior.evidence.outcomes, outcome)),
        scale,
        level,
        predictive,
    )
    tables = _TABLE_CACHE.setdefault(posterior, {})
    if options not in tables:
        tables[options] = _tabulate_effects(posterior, *options)
    return tables[options].copy()


def _tabulate_effects(
    posterior: Posterior,
    comparator: int,
    outcomes: tuple[int, ...],
    scale: EffectScale,
    level: float,
    predictive: bool,
) -> pd.DataFrame:
    evidence = posterior.evidence
    treatments = [index for index in range(len(evidence.treatments)) if index != comparator]
    draws = posterior.compute_effect_draws(comparator)[:, treatments]
    columns = summarize_draws(draws, level)
    if predictive:
        predicted = summarize_draws(
            _draw_predictive_effects(posterior, draws, comparator, treatments), level
        )
        columns |= {f"predictive_{end}": predicted[end] for end in ("lower", "upper")}
    if scale == "ratio":
        is_ratio = np.isin(evidence.outcomes, get_ratio_outcomes(evidence))

        def exponentiate(values: Floats) -> Floats:
            return np.where(is_ratio, np.exp(values.clip(max=_MAX_LOG_RATIO)), values)

        ratios = exponentiate(draws)
        columns = {name: exponentiate(values) for name, values in columns.items()}
        columns |= {"mean": ratios.mean(axis=0), "sd": ratios.std(axis=0, ddof=1)}

    def flatten[T: np.generic](values: NDArray[T]) -> NDArray[T]:
        return values.T[list(outcomes)].ravel()

    basis = flatten(label_basis(posterior, comparator)[treatments])
    is_estimable = basis != "none"
    return pd.DataFrame(
        {
            "outcome": [evidence.outcomes[index] for index in outcomes for _ in treatments],
            "treatment": [evidence.treatments[index] for index in treatments] * len(outcomes),
            "comparator": [evidence.treatments[comparator]] * len(basis),
            "basis": basis.tolist(),
            **{
                name: np.where(is_estimable, flatten(values), np.nan)
                for name, values in columns.items()
            },
            "unbounded": flatten(posterior.get_unbounded_mask(comparator)[treatments]),
        }
    )


def _draw_predictive_effects(
    posterior: Posterior, draws: Floats, comparator: int, treatments: list[int]
) -> Floats:
    """Return each draw plus and minus one draw of the heterogeneity (antithetic pairs)."""
    variance = np.zeros_like(draws)
    for index, treatment in enumerate(treatments):
        covariance = posterior.compute_contrast_covariance([comparator, treatment])
        variance[:, index] = np.einsum("dmm->dm", covariance)
    noise = np.sqrt(variance) * np.random.default_rng(0).standard_normal((len(draws), 1, 1))
    return np.concatenate([draws + noise, draws - noise])


def get_inestimability_reason(model: Model) -> str:
    """Return the clause that says why the effect of one treatment against another is not estimable.

    Parameters
    ----------
    model : Model
        The fit's model.
    """
    reason = {
        "unrelated": "unrelated mean effects cover only each study's arms against its first",
        "additive": "neither studies nor shared components link them on that outcome",
    }.get(model.effects, "no chain of studies links them on that outcome")
    return reason + ", or their studies do not determine a slope" * bool(model.covariates)


def build_effect_notes(table: pd.DataFrame, model: Model, labels: Labels) -> list[str]:
    """Return sentences that list the effects which are not estimable or are unbounded.

    Parameters
    ----------
    table : DataFrame
        Rows with the columns of `compute_effects`.
    model : Model
        The fit's model, whose design decides why an effect is not estimable.
    labels : Labels
        The network's labels.
    """
    return [
        *describe_rows(
            f"Not estimable, as {get_inestimability_reason(model)}",
            table,
            (table["basis"] == "none").tolist(),
            labels,
        ),
        *describe_unbounded_effects(table, labels),
    ]


def describe_unbounded_effects(table: pd.DataFrame, labels: Labels) -> list[str]:
    """Return a sentence that lists the unbounded effects, if there are any.

    Parameters
    ----------
    table : DataFrame
        Rows with `outcome`, `treatment`, `comparator` and `unbounded`.
    labels : Labels
        The network's labels.
    """
    reason = f"Unbounded on one side, as {UNBOUNDED_REASON}, so the prior sets the numbers"
    return describe_rows(reason, table, table["unbounded"].tolist(), labels)


def describe_rows(
    reason: str, table: pd.DataFrame, mask: Sequence[bool], labels: Labels
) -> list[str]:
    """Return a sentence that lists the selected comparisons after `reason`, if there are any.

    Parameters
    ----------
    reason : str
        The start of the sentence.
    table : DataFrame
        Rows with `outcome`, `treatment` and `comparator`.
    mask : sequence of bool
        Whether each row is listed.
    labels : Labels
        The network's labels.
    """
    groups: dict[str, list[str]] = {}
    names = (table[column].tolist() for column in ("outcome", "treatment", "comparator"))
    for is_listed, outcome, treatment, comparator in zip(mask, *names, strict=True):
        if is_listed:
            qualifier = f"against {labels.format_treatment(comparator)}"
            qualifier += f" on {labels.format_outcome(outcome)}"
            groups.setdefault(qualifier, []).append(labels.format_treatment(treatment))
    return _describe_groups(reason, groups)


def describe_treatments(
    reason: str, by_outcome: Mapping[str, Sequence[str]], labels: Labels
) -> list[str]:
    """Return a sentence such as "Left out: A, B on pain; C on sleep.", if it names a treatment.

    Parameters
    ----------
    reason : str
        The start of the sentence.
    by_outcome : mapping
        The treatments to list on each outcome.
    labels : Labels
        The network's labels.
    """
    groups = {
        f"on {labels.format_outcome(outcome)}": list(map(labels.format_treatment, names))
        for outcome, names in by_outcome.items()
    }
    return _describe_groups(reason, groups)


def _describe_groups(reason: str, groups: Mapping[str, Sequence[str]]) -> list[str]:
    parts = [
        f"{', '.join(dict.fromkeys(names))} {qualifier}"
        for qualifier, names in groups.items()
        if names
    ]
    return [f"{reason}: {'; '.join(parts)}."] if parts else []
