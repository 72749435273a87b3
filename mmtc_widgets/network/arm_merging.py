"""Dropping and merging the arms of one study on one outcome."""

from collections.abc import Collection, Sequence
from math import sqrt

from mmtc_widgets.network.errors import DataError
from mmtc_widgets.network.study import Result


def merge_arms_into_one(results: Sequence[Result], treatment: str) -> Result:
    """Combine several arms' counts or means, as if their participants had been one group.

    Parameters
    ----------
    results : sequence of Result
        The arms, all of one kind. Counts must share their follow-up `time`.
    treatment : str
        The treatment of the merged arm.
    """
    first = results[0]._replace(treatment=treatment)
    if len(results) == 1:
        return first
    n = sum_if_complete([result.n for result in results])
    if first.kind == "counts":
        if len({result.time for result in results}) > 1:
            raise DataError(
                t"The arms merged into “{treatment:treatment}” differ in their follow-up time on "
                t"“{first.outcome:outcome}”, so their events cannot be added. Keep them as "
                t"separate treatments, or remove one of the arms."
            )
        return first._replace(
            events=sum(result.events or 0 for result in results),
            n=n,
            exposure=sum_if_complete([result.exposure for result in results]),
        )
    means = [result.mean or 0 for result in results]
    if n is not None and n > 1 and all(result.sd is not None for result in results):
        sizes = [result.n or 0 for result in results]
        mean = sum(size * value for size, value in zip(sizes, means, strict=True)) / n
        sum_of_squares = sum(
            max(size - 1, 0) * (result.sd or 0) ** 2 + size * (value - mean) ** 2
            for size, value, result in zip(sizes, means, results, strict=True)
        )
        return first._replace(n=n, mean=mean, sd=sqrt(sum_of_squares / (n - 1)), se=None)
    weights = [1 / _compute_variance(result) for result in results]
    mean = sum(weight * value for weight, value in zip(weights, means, strict=True)) / sum(weights)
    return first._replace(n=n, mean=mean, sd=None, se=sqrt(1 / sum(weights)))


def sum_if_complete(values: Sequence[float | None]) -> float | None:
    """Return the sum, or None if any value is None.

    Parameters
    ----------
    values : sequence of float or None
        One number of each arm.
    """
    return None if None in values else sum(value or 0 for value in values)


def _compute_variance(result: Result) -> float:
    return result.se**2 if result.se is not None else (result.sd or 0) ** 2 / (result.n or 1)


def _convert_to_arms(contrasts: Sequence[Result]) -> list[Result]:
    """Convert contrasts to independent pseudo-arms with the same covariance."""
    if len(contrasts) == 2:
        shared = sum(_compute_variance(r) for r in contrasts if r.difference is not None) / 2
    else:
        shared = sum(_compute_variance(r) for r in contrasts if r.difference is None)
    return [
        result._replace(
            mean=result.difference or 0.0,
            se=sqrt(shared if result.difference is None else _compute_variance(result) - shared),
            sd=None,
            difference=None,
        )
        for result in contrasts
    ]


def convert_to_contrasts(arms: Sequence[Result]) -> list[Result]:
    """Convert independent arms to contrasts with the first.

    Parameters
    ----------
    arms : sequence of Result
        Arms that each have `mean` and `se`.
    """
    baseline, *others = arms
    return [baseline._replace(mean=None)] + [
        result._replace(
            mean=None,
            difference=(result.mean or 0) - (baseline.mean or 0),
            se=sqrt(_compute_variance(result) + _compute_variance(baseline)),
        )
        for result in others
    ]


def drop_arms(results: Sequence[Result], dropped: Collection[str]) -> list[Result]:
    """Return the results of the remaining arms.

    Parameters
    ----------
    results : sequence of Result
        One study's results on one outcome.
    dropped : collection of str
        The treatments to drop. Contrasts that lose their baseline are restated against the first
        remaining arm.
    """
    kept = [result for result in results if result.treatment not in dropped]
    if not kept or kept[0].kind != "contrasts":
        return kept
    if len(kept) == 1:
        return []
    if any(result.difference is None for result in kept):
        return kept
    arms = _convert_to_arms(results)
    return convert_to_contrasts([arm for arm in arms if arm.treatment not in dropped])


def merge_arms(results: Sequence[Result], merged: Collection[str], name: str) -> list[Result]:
    """Return the results with several arms combined into one.

    Parameters
    ----------
    results : sequence of Result
        One study's results on one outcome.
    merged : collection of str
        The treatments to combine.
    name : str
        The treatment of the combined arm.
    """
    group = [result for result in results if result.treatment in merged]
    if len(group) < 2:
        return [r._replace(treatment=name) if r.treatment in merged else r for r in results]
    if results[0].kind == "contrasts":
        arms = merge_arms(_convert_to_arms(results), merged, name)
        return convert_to_contrasts(arms) if len(arms) > 1 else []
    return [
        merge_arms_into_one(group, name) if result is group[0] else result
        for result in results
        if result is group[0] or result.treatment not in merged
    ]
