"""Pad the selection factor's arrays to fixed sizes, and stack those of several data sets."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mmtc_widgets.array_types import Array
from mmtc_widgets.model.selection.factor import SelectionData, StudyGroup


class GroupSize(NamedTuple):
    """The padded size of a `StudyGroup`."""

    contrast_count: int
    study_count: int


def get_group_size(group: StudyGroup) -> GroupSize:
    """Return a group's number of contrasts in a slot, and of studies.

    Parameters
    ----------
    group : StudyGroup
        The group.
    """
    return GroupSize(group.z.shape[1], group.z.shape[-1])


def pad_group(group: StudyGroup, size: GroupSize, term_count: int) -> StudyGroup:
    """Add contrasts, studies and terms that hold no data.

    Parameters
    ----------
    group : StudyGroup
        For a batch of one.
    size : GroupSize
        At least the group's own.
    term_count : int
        At least the design's number of terms.
    """
    slot_count, contrast_count, _, study_count = group.z.shape
    # A slot's last contrast stays last.
    contrasts = np.r_[: contrast_count - 1, size.contrast_count - 1]
    cells = (np.arange(slot_count)[:, None] * size.contrast_count + contrasts).ravel()
    cell_count, slots = slot_count * size.contrast_count, np.arange(slot_count)
    by_contrast = (slot_count, size.contrast_count), (slots, contrasts)
    by_cell, by_pair = ((cell_count,), (cells,)), ((cell_count,) * 2, (cells, cells))
    layouts: dict[str, tuple[tuple[int, ...], tuple[Array, ...]]] = {
        "is_used": by_contrast,
        "z": by_contrast,
        "terms": by_contrast,
    }
    layouts |= dict.fromkeys(("treatment", "baseline", "weight"), by_cell)
    layouts |= dict.fromkeys(("between_overlap", "within_overlap"), by_pair)
    padded: dict[str, Array] = {}
    for name, values in group._asdict().items():
        shape, indices = layouts.get(name, (values.shape[:-2], ()))
        tail = (size.study_count, term_count) if name == "terms" else (size.study_count,)
        target = np.zeros((*shape, 1, *tail), values.dtype)
        if name == "known_correlation":
            target += np.nan
        elif name == "within_overlap":
            target += np.eye(cell_count)[..., None, None]
        filled = (..., slice(study_count), slice(values.shape[-1]))
        target[*np.ix_(*indices), *(filled if name == "terms" else filled[:2])] = values
        padded[name] = target
    return StudyGroup(**padded)


def stack_selection_data(data_sets: Sequence[SelectionData]) -> SelectionData:
    """Join data sets along the batch axis, leaving out groups that are empty in all of them.

    Parameters
    ----------
    data_sets : sequence of SelectionData
        Each for a batch of one, with the same selection setting, outcomes and terms.
    """
    groups = []
    for members in zip(*(each.groups for each in data_sets), strict=True):
        size = GroupSize(*np.max([get_group_size(each) for each in members], 0).tolist())
        if size.study_count:
            padded = [pad_group(each, size, each.terms.shape[-1]) for each in members]
            fields = zip(StudyGroup._fields, zip(*padded, strict=True), strict=True)
            groups.append(
                StudyGroup(*(np.concatenate(each, -2 - (name == "terms")) for name, each in fields))
            )
    stacked = {
        name: np.concatenate([getattr(each.reporting, name) for each in data_sets])
        for name in ("log_odds", "is_free", "reported_counts")
    }
    return SelectionData(data_sets[0].reporting._replace(**stacked), tuple(groups))
