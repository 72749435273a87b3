"""A node-split as a linear design: the direct evidence has a term of its own."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mmtc_widgets.analysis.consistency.splits import MultiArmRule, Split
from mmtc_widgets.array_types import Floats
from mmtc_widgets.model import Model
from mmtc_widgets.model.design import LinearDesign
from mmtc_widgets.model.row_space import find_estimable


class SplitContrasts(NamedTuple):
    """The two effects of a split, at the covariates' means."""

    contrasts: Floats  # [source, outcome, term]: direct, then indirect
    split: Split  # with only the outcomes on which both are estimable


def build_split_model(
    model: Model, treatments: tuple[str, ...], split: Split, multi_arm: MultiArmRule
) -> Model:
    """Return the model in which a comparison's direct evidence has its own effect.

    Parameters
    ----------
    model : Model
        The consistency model.
    treatments : tuple of str
        The names that `split` indexes.
    split : Split
        The comparison.
    multi_arm : {"apart", "whole"}
        See `MultiArmRule`.
    """
    names = treatments[split.treatment], treatments[split.comparator]
    return model.replace(split=(*names, multi_arm))


def build_split_contrasts(design: LinearDesign, split: Split) -> SplitContrasts:
    """Build the direct and the indirect effect of a split.

    Parameters
    ----------
    design : LinearDesign
        The design of `build_split_model`.
    split : Split
        The comparison.
    """
    indirect = design.build_effect_contrasts(split.comparator)[split.treatment]
    direct = np.zeros_like(indirect)
    direct[:, : len(design.effect_terms)] = -design.treatment_map[split.comparator]
    direct[:, len(design.effect_terms) - 1] = 1
    contrasts = np.array([direct, indirect])
    if design.columns:  # without slopes, `find_splits` has already ensured both
        is_estimable = find_estimable(design, contrasts).all(0)
        counts = {outcome: n for outcome, n in split.study_counts.items() if is_estimable[outcome]}
        split = replace(split, study_counts=counts)
    return SplitContrasts(contrasts, split)
