"""The static properties of a fit. Fits with equal signatures share one compiled sampler."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil, prod
from typing import NamedTuple

import numpy as np

from mmtc_widgets.array_types import Array, Indices
from mmtc_widgets.inference.zero_cells import find_unbounded_directions, label_anchor_groups
from mmtc_widgets.model import Model
from mmtc_widgets.model.copulas import COPULAS, Clayton, Exchangeable
from mmtc_widgets.model.design import LinearDesign, build_design
from mmtc_widgets.model.evidence import get_model_evidence
from mmtc_widgets.model.likelihood import index_arms
from mmtc_widgets.model.priors import InverseWishart
from mmtc_widgets.model.selection.factor import SLOPE_COUNT
from mmtc_widgets.model.selection.padding import GroupSize
from mmtc_widgets.model.selection.setting import depends_on_results
from mmtc_widgets.network import DataError, Network

type Shapes = dict[str, tuple[int, ...]]

_MAX_DENSE_SIZE = 80  # the warm-up has too few draws to estimate a larger dense mass matrix
_MAX_PROPOSED_SIZE = 32  # independence steps lose their advantage over NUTS at about this size
# Capacity for each padded study. It allows a quarter of the studies a third arm.
_ARMS_PER_STUDY, _PAIRS_PER_STUDY = 9 / 4, 3 / 2
# Padded study counts are 28, 48, 80, 136, 176, …: multiples of 4, so that capacities are integers.
# They grow more slowly once padding costs more time than a compilation does.
_MIN_STUDY_COUNT, _LARGE_STUDY_COUNT, _SIZE_MULTIPLE = 28, 120, 4
_SMALL_GROWTH, _LARGE_GROWTH = 1.68, 1.28
_MIN_MULTI_ARM_COUNT = 8
_SCAN_COUNT = 2  # over the coordinates in each Gibbs step; a third gains less than it costs
# Draws per compiled call. A large network returns fewer, to bound the buffers.
_CHUNK_SIZE, _LARGE_CHUNK_SIZE, _LARGE_CELL_COUNT = 64, 16, 1000


class SizeClass(NamedTuple):
    """Studies that are padded to the same number of arms, where their arms are not independent."""

    arm_count: int
    study_count: int


@dataclass(frozen=True)
class KernelSignature:
    """A model's form and a network's padded sizes, without the data or the priors' parameters.

    A cell is one arm's result on one outcome. If outcomes are independent (`is_cellwise`), each
    study's outcome counts as a separate study, and every matrix is 1 × 1.
    """

    likelihood: str  # "normal", "binomial" (independent margins) or a copula's name
    margins: tuple[str, ...]  # keys of `MARGINS`; empty under the normal likelihood
    is_exact: bool  # a copula with form="exact"
    is_cellwise: bool
    has_wishart_prior: bool
    has_unit_dependence: bool  # it differs by arm (normal likelihood) or by study (copulas)
    outcome_count: int
    unstructured_count: int  # treatments, if the heterogeneity is unstructured; else 0
    term_count: int  # of the design, without the slopes on baseline risk
    slot_count: int  # the largest number of those terms in one arm
    slope_sd_count: int  # the design's columns, if their slopes are exchangeable; else 0
    baseline_slope_count: int  # slopes on baseline risk for each outcome
    study_count: int
    anchor_count: int
    size_classes: tuple[SizeClass, ...]  # only if unstructured, or with slopes on baseline risk
    selection_sizes: tuple[GroupSize, ...] = ()  # empty without a selection factor
    has_gibbs_step: bool = False  # for the between-study covariance, which NUTS then holds fixed

    @property
    def arm_count(self) -> int:
        """Padded number of arms."""
        return int(self.study_count * _ARMS_PER_STUDY)

    @property
    def pair_count(self) -> int:
        """Padded number of pairs of arms within a study."""
        return int(self.study_count * _PAIRS_PER_STUDY)

    @property
    def width(self) -> int:
        """Number of cells in an arm."""
        return 1 if self.is_cellwise else self.outcome_count

    @property
    def effect_count(self) -> int:
        """Padded number of coefficients that are normal given the hyperparameters."""
        return self.term_count * self.outcome_count

    @property
    def node_count(self) -> int:
        """Number of blocks of `width` coefficients, with those of a leading term that is 0."""
        return (1 + self.term_count) * self.outcome_count // self.width

    @property
    def between_dimension(self) -> int:
        """Size of the between-study covariance matrix."""
        return self.outcome_count * max(self.unstructured_count - 1, 1)

    @property
    def is_exchangeable(self) -> bool:
        """Whether the copula has one strength, theta, for all outcomes."""
        return isinstance(COPULAS.get(self.likelihood), Exchangeable)

    @property
    def uses_rosenblatt(self) -> bool:
        """Whether the arms' log odds come from the copula's inverse Rosenblatt transform.

        That is a centred parametrisation, so it needs a prior that bounds the SDs away from 0.
        """
        return (
            self.has_wishart_prior
            and isinstance(COPULAS.get(self.likelihood), Clayton)
            and not self.is_exact
            and self.margins == ("binomial",)
        )

    @property
    def nuts_size(self) -> int:
        """Number of leading coordinates that NUTS moves."""
        return (
            count_elements(self.position_shapes) - self.has_gibbs_step * self.between_dimension**2
        )

    @property
    def is_whitened(self) -> bool:
        """Whether the position includes whitened effects, baselines and arms."""
        return self.likelihood != "normal" and not self.uses_rosenblatt

    @property
    def is_large(self) -> bool:
        """Whether the network has so many cells that a warm-up takes seconds."""
        return self.arm_count * self.width >= _LARGE_CELL_COUNT

    @property
    def chunk_size(self) -> int:
        """Maximum number of draws from one compiled call."""
        return _LARGE_CHUNK_SIZE if self.is_large else _CHUNK_SIZE

    @property
    def hyperparameter_count(self) -> int:
        """Number of leading coordinates whose meaning does not depend on the data."""
        names = ["sd", "between", "tau", "slope_sd", "baseline_slopes", "reporting"]
        names += [] if self.has_unit_dependence else ["within"]
        return count_elements({name: self.position_shapes[name] for name in names})

    @property
    def dense_size(self) -> int:
        """Number of leading coordinates with a dense mass matrix."""
        return min(self.hyperparameter_count, _MAX_DENSE_SIZE)

    @property
    def has_independence_steps(self) -> bool:
        """Whether the position holds only a few hyperparameters, which can be proposed at once."""
        return count_elements(self.position_shapes) == self.dense_size <= _MAX_PROPOSED_SIZE

    @property
    def noise_size(self) -> int:
        """Number of standard normal values that draw the marginalised parameters."""
        return 0 if self.is_whitened else count_elements(self.latent_shapes)

    @cached_property
    def latent_shapes(self) -> Shapes:
        """Shapes of the parameters that are conditionally normal given the sites."""
        return {
            "effects": (self.effect_count,),
            "baselines": (self.width, self.study_count),
            "arms": (self.width, self.arm_count),
        }

    @cached_property
    def gibbs_shapes(self) -> Shapes:
        """Shapes of the standard normal values that one Gibbs step uses; see `wishart`."""
        dimension = self.between_dimension
        unit_count = self.study_count if self.unstructured_count else self.arm_count
        shapes: Shapes = {
            "effects": self.latent_shapes["effects"],
            "baselines": self.latent_shapes["baselines"],
            "shared": self.latent_shapes["baselines"],
            "prior": (dimension, unit_count),
            "scans": (_SCAN_COUNT * dimension, dimension + unit_count),
            "sd": (dimension, 1),
            "between": (dimension * (dimension - 1) // 2, 1),
            "units": (dimension, unit_count),
        }
        return shapes if self.has_gibbs_step else {}

    @cached_property
    def position_shapes(self) -> Shapes:
        """Shapes of the position's parts. Those that NUTS moves are near N(0, 1) a priori."""
        dimension = 0 if self.has_gibbs_step else self.between_dimension
        strength_count = 1 if self.is_exchangeable else self.width * (self.width - 1) // 2
        unit_count = self.arm_count if self.likelihood == "normal" else self.study_count
        has_slope_mean = bool(self.baseline_slope_count and self.slope_sd_count)
        shapes: Shapes = {
            "sd": (dimension, 1),
            "between": (0 if self.is_cellwise else dimension * (dimension - 1) // 2, 1),
            "tau": (1,),
            "slope_sd": (self.slope_sd_count, self.outcome_count),
            "baseline_slopes": (self.baseline_slope_count + has_slope_mean, self.outcome_count),
            "reporting": ((self.outcome_count + SLOPE_COUNT) * bool(self.selection_sizes),),
            "within": (
                strength_count * (self.likelihood != "binomial"),
                unit_count if self.has_unit_dependence else 1,
            ),
        }
        if self.selection_sizes:  # the factor depends on the effects, so they are not marginalised
            shapes["effects"] = self.latent_shapes["effects"]
        if self.uses_rosenblatt:
            shapes["arms"] = self.latent_shapes["arms"]
        elif self.is_whitened:
            shapes |= self.latent_shapes | {"anchors": (self.anchor_count,)}
        if self.is_exact:  # the Gaussian copula integrates its last outcome in closed form
            shapes["quantiles"] = (self.width - (not self.is_exchangeable), self.arm_count)
        if self.has_gibbs_step:  # any square root, so that random values are a valid start
            shapes["covariance_root"] = (self.between_dimension, self.between_dimension)
        return shapes


def count_elements(shapes: Shapes) -> int:
    """Return the total size of several arrays.

    Parameters
    ----------
    shapes
        The arrays' shapes, by name.
    """
    return sum(prod(shape) for shape in shapes.values())


def split_vector(vector: Array, shapes: Shapes) -> dict[str, Array]:
    """Return views of a vector's consecutive parts, by name.

    Parameters
    ----------
    vector
        [count_elements(shapes)].
    shapes
        The parts' shapes, in order.
    """
    # Unlike slices, a split has one concatenation as its gradient.
    ends = np.cumsum([prod(shape) for shape in shapes.values()])
    parts = vector.__array_namespace__().split(vector, ends[:-1])
    return {name: part.reshape(shapes[name]) for name, part in zip(shapes, parts, strict=True)}


def compute_signature(network: Network, model: Model) -> KernelSignature:
    """Return a fit's signature. Sizes include what is switched off, so a switch seldom compiles.

    It does if it removes a level of a categorical covariate, or gives a selection model its first
    multi-arm study with an unreported result.

    Parameters
    ----------
    network
        The data.
    model
        A model resolved against `network`.

    Raises
    ------
    DataError
        If no study with two arms is switched on.
    """
    if not network.evidence().studies:
        raise DataError("There is nothing to fit: add or switch on a study with two arms.")
    if model.has_basic_design:
        designs = [build_design(network.all_on().evidence(), model)]
    else:  # switching a study off can add a comparison, or keep a study from being split
        evidences = (get_model_evidence(each, model) for each in (network, network.all_on()))
        designs = [build_design(evidence, model) for evidence in evidences]
    evidence = designs[-1].evidence
    outcome_count, treatment_count = len(evidence.outcomes), len(evidence.treatments)
    likelihood = model.likelihood
    if likelihood == "copula":
        likelihood = model.family.name if outcome_count > 1 and model.strength else "binomial"
    is_unstructured = model.heterogeneity == "unstructured"
    is_diagonal = model.between is None or (outcome_count == 1 and not is_unstructured)
    is_cellwise = likelihood == "binomial" and is_diagonal and not model.has_baseline_risk
    arm_counts = [
        np.bincount(index_arms(design.evidence, is_cellwise).study, minlength=1)
        for design in designs
    ]
    study_count = max(map(_pad_study_count, arm_counts))
    size_classes: tuple[SizeClass, ...] = ()
    if is_unstructured or model.has_baseline_risk:
        multi_arm_count = max(int((counts > 2).sum()) for counts in arm_counts)
        size_classes = (
            SizeClass(2, study_count),
            SizeClass(
                max(3, *(int(counts.max()) for counts in arm_counts)),
                _double_until(_MIN_MULTI_ARM_COUNT, multi_arm_count),
            ),
        )
    group_count, margins = 0, []
    if likelihood != "normal":
        margins = np.unique(evidence.margin).tolist()
        groups = find_unbounded_directions(network.evidence()).group
        group_count = len(np.unique(groups))
        if not model.has_basic_design:
            group_count = max(group_count, len(np.unique(label_anchor_groups(designs[0]).group)))
    # A level that only switched-off studies have gets no column.
    column_count = len(designs[0].columns)
    linear_column_count = column_count - model.has_baseline_risk
    size_multiple = 1 if is_unstructured else _SIZE_MULTIPLE
    is_per_unit = bool(model.within_per_arm or model.strength_per_study)
    signature = KernelSignature(
        likelihood=likelihood,
        margins=tuple(margins),
        is_exact=model.form == "exact" and likelihood != "binomial",
        is_cellwise=is_cellwise,
        has_wishart_prior=isinstance(model.between, InverseWishart),
        has_unit_dependence=is_per_unit and outcome_count > 1,
        outcome_count=outcome_count,
        unstructured_count=treatment_count * is_unstructured,
        term_count=max(
            _pad_term_count(each, linear_column_count, size_multiple) for each in designs
        ),
        slot_count=int(np.count_nonzero(designs[0].treatment_map, 1).max(initial=1))
        + linear_column_count,
        slope_sd_count=column_count * (model.slopes == "exchangeable"),
        baseline_slope_count=designs[0].slope_map.shape[1] * model.has_baseline_risk,
        study_count=study_count,
        anchor_count=_double_until(study_count // 2, group_count),
        size_classes=size_classes,
        selection_sizes=_size_selection_groups(network)
        if depends_on_results(model.selection)
        else (),
    )
    # A Gibbs step needs a conjugate prior, which selection is not, and saves time only if the
    # `GaussianFactors` depend on no other hyperparameter.
    needs_nuts = signature.selection_sizes or model.has_baseline_risk or model.tau or model.slope_sd
    return replace(signature, has_gibbs_step=signature.uses_rosenblatt and not needs_nuts)


def _size_selection_groups(network: Network) -> tuple[GroupSize, ...]:
    """Return capacities for the two-arm studies and, if one lacks a result, the multi-arm ones."""
    arm_counts = np.array([len(study.arms) for study in network.records if not study.imagined], int)
    sizes = [GroupSize(1, _pad_study_count(np.full(len(arm_counts), 2)))]
    tables = network.reporting, network.all_on().reporting
    if any(not table.is_reported[table.has_arm.sum(1) > 2].all() for table in tables):
        count = _SIZE_MULTIPLE * ceil(int((arm_counts > 2).sum()) / _SIZE_MULTIPLE)
        sizes.append(GroupSize(int(arm_counts.max()) - 1, count))
    return tuple(sizes)


def _pad_term_count(design: LinearDesign, column_count: int, multiple: int) -> int:
    """Return the padded number of effect terms and of the slopes on `column_count` columns."""
    effect_count, slope_count = (
        multiple * ceil(count / multiple)
        for count in (len(design.effect_terms), design.slope_map.shape[1])
    )
    return effect_count + column_count * (1 if design.model.slopes == "shared" else slope_count)


def _pad_study_count(arm_counts: Indices) -> int:
    """Return the smallest padded study count with capacity for the studies, arms and pairs."""
    pair_count = (arm_counts * (arm_counts - 1) // 2).sum()
    required = max(
        len(arm_counts), arm_counts.sum() / _ARMS_PER_STUDY, pair_count / _PAIRS_PER_STUDY
    )
    count = _MIN_STUDY_COUNT
    while count < required:
        growth = _SMALL_GROWTH if count < _LARGE_STUDY_COUNT else _LARGE_GROWTH
        count = _SIZE_MULTIPLE * round(count * (growth / _SIZE_MULTIPLE))
    return count


def _double_until(size: int, required: int) -> int:
    while size < required:
        size *= 2
    return size
