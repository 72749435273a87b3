"""Filters on study columns, which leave alone the studies that were switched off one by one."""

from dataclasses import replace

from mmtc_widgets.network import Network
from mmtc_widgets.network.drafts import Drafts, StudyFilter
from mmtc_widgets.network.study import Value


def format_category(value: Value | None) -> str:
    """Return a study column's value as it is listed in `StudyFilter.excluded`.

    Parameters
    ----------
    value : str, number or None
        One study's value.
    """
    return "" if value is None else str(value)


def _find_excluded(network: Network, column: str, condition: StudyFilter) -> set[str]:
    low, high, excluded = condition

    def is_excluded(value: Value | None) -> bool:
        is_outside = isinstance(value, int | float) and (
            (low is not None and value < low) or (high is not None and value > high)
        )
        return is_outside or format_category(value) in excluded

    return {study for study, value in network.column(column).items() if is_excluded(value)}


def get_active_filters(network: Network, drafts: Drafts) -> dict[str, StudyFilter]:
    """Return the filters by column, except those whose studies have all been switched back on.

    Parameters
    ----------
    network : Network
        The network, for its study columns and switches.
    drafts : Drafts
        The stored filters.
    """
    return {
        column: condition
        for column, condition in drafts.filters.items()
        if column in network.study_columns
        and not network.off_studies.isdisjoint(_find_excluded(network, column, condition))
    }


def apply_filter(
    network: Network, drafts: Drafts, column: str, condition: StudyFilter
) -> tuple[Network, Drafts]:
    """Replace one column's filter, and switch the affected studies off or on.

    A study is switched on only if a filter had switched it off and no filter excludes it now.

    Parameters
    ----------
    network : Network
        The network to filter.
    drafts : Drafts
        The stored filters.
    column : str
        One of `network.study_columns`.
    condition : StudyFilter
        The new filter. `StudyFilter()` keeps every study.
    """
    previous = get_active_filters(network, drafts)
    filters = previous | {column: condition}
    excluded = {name: _find_excluded(network, name, each) for name, each in filters.items()}
    previously_excluded = _find_excluded(network, column, previous.get(column, StudyFilter()))
    newly_excluded = excluded[column] - previously_excluded - network.off_studies
    filtered = drafts.filtered_studies & network.off_studies
    restored = filtered.difference(*excluded.values())
    return network.switch_on(restored).switch_off(newly_excluded), replace(
        drafts,
        filters={name: each for name, each in filters.items() if excluded[name]},
        filtered_studies=(filtered - restored) | newly_excluded,
    )
