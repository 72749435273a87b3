"""Colours for studies by a study column, shared by the graph and the grid."""

from collections import Counter
from typing import NamedTuple

from mmtc_widgets.analysis.study_groups import MISSING_GROUP, group_studies
from mmtc_widgets.charts.base import CATEGORY_COLOURS, GREY
from mmtc_widgets.network import Network

_OTHER_GROUP = "(other)"


class StudyColours(NamedTuple):
    """Each study's group, and each group's colour. Both are empty if no column is selected."""

    groups: dict[str, str]
    legend: dict[str, str]

    def get_group_and_colour(self, study: str) -> tuple[str, ...]:
        """Return a study's group and colour, or an empty tuple if no column is selected.

        Parameters
        ----------
        study : str
            The study's name.
        """
        return (self.groups[study], self.legend[self.groups[study]]) if self.groups else ()


def assign_study_colours(network: Network, column: str) -> StudyColours:
    """Group studies by a column: many numbers into tertiles, and rare categories into "(other)".

    Parameters
    ----------
    network : Network
        The studies to colour.
    column : str
        A study column. Any other name gives no colours.
    """
    if column not in network.study_columns:
        return StudyColours({}, {})
    groups, tertile_labels = group_studies(network, column)
    if tertile_labels:
        legend = {label: CATEGORY_COLOURS[tertile] for tertile, label in tertile_labels.items()}
    else:
        counts = Counter(groups.values())
        max_categories = len(CATEGORY_COLOURS) - (len(counts) > len(CATEGORY_COLOURS))
        common = sorted(category for category, _ in counts.most_common(max_categories))
        groups = {s: v if v in common else _OTHER_GROUP for s, v in groups.items()}
        legend = dict(zip([*common, _OTHER_GROUP][: len(counts)], CATEGORY_COLOURS, strict=False))
    if len(groups) < len(network.studies):
        legend[MISSING_GROUP] = GREY
    return StudyColours({s: groups.get(s, MISSING_GROUP) for s in network.studies}, legend)
