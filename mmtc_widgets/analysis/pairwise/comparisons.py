"""The studies that compare two treatments directly, as if they had no other arms."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import combinations

import numpy as np

from mmtc_widgets.array_types import Booleans, Floats
from mmtc_widgets.model import Model
from mmtc_widgets.model.evidence import get_model_evidence
from mmtc_widgets.network import Network
from mmtc_widgets.network.evidence import Evidence


@dataclass(frozen=True, eq=False)
class Comparison:
    """Two treatments' results on one outcome. Arrays have shape (study,).

    Attributes
    ----------
    outcome, treatment, comparator : str
        The names.
    treated, control : Evidence
        The rows of the treatment's arms and of the comparator's, in the same order of studies.
    is_uninformative : ndarray of bool
        Whether a study has no events in either arm, or only events, and so estimates no ratio.
    scale : float
        The unit of the priors, which is that of the whole network.
    """

    outcome: str
    treatment: str
    comparator: str
    treated: Evidence
    control: Evidence
    is_uninformative: Booleans
    scale: float

    @cached_property
    def studies(self) -> list[str]:
        """The studies' names."""
        return [self.treated.studies[index] for index in self.treated.study.tolist()]

    @cached_property
    def estimates(self) -> Floats:
        """Each study's own estimate, with a continuity correction if it has a zero cell."""
        return self.treated.y - self.control.y

    @cached_property
    def variances(self) -> Floats:
        """The sampling variance of each of `estimates`."""
        return self.treated.variance + self.control.variance

    def compute_i_squared(self) -> float:
        """Compute Higgins and Thompson's (Q − df) / Q, or NaN from fewer than two estimates."""
        estimates = self.estimates[~self.is_uninformative]
        weights = 1 / self.variances[~self.is_uninformative]
        degrees_of_freedom = len(estimates) - 1
        if degrees_of_freedom < 1:
            return np.nan
        q = weights @ (estimates - np.average(estimates, weights=weights)) ** 2
        return float(1 - degrees_of_freedom / max(q, degrees_of_freedom))


@lru_cache(maxsize=4)  # a panel asks with each batch of a live fit
def find_direct_pairs(evidence: Evidence) -> dict[tuple[int, ...], list[int]]:
    """Return the outcomes on which each pair of treatments shares a study, as ascending indices.

    Parameters
    ----------
    evidence : Evidence
        The rows.
    """
    arms: dict[tuple[int, int], list[int]] = defaultdict(list)
    columns = (evidence.study, evidence.outcome, evidence.treatment)
    for study, outcome, treatment in zip(*(each.tolist() for each in columns), strict=True):
        arms[study, outcome].append(treatment)
    outcomes_by_pair: dict[tuple[int, ...], set[int]] = defaultdict(set)
    for (_, outcome), treatments in arms.items():
        for pair in combinations(treatments, 2):
            outcomes_by_pair[pair].add(outcome)
    return {pair: sorted(outcomes_by_pair[pair]) for pair in sorted(outcomes_by_pair)}


def iterate_comparisons(
    network: Network, model: Model, outcomes: Sequence[str]
) -> Iterator[Comparison]:
    """Yield every direct comparison, with the earlier of its treatments as the comparator.

    Parameters
    ----------
    network : Network
        The data.
    model : Model
        The resolved model, for its continuity correction and the unit of its priors.
    outcomes : sequence of str
        The outcomes to include.
    """
    for pair, indices in find_direct_pairs(network.evidence()).items():
        comparator, treatment = (network.treatments[index] for index in pair)
        if selected := [network.outcomes[i] for i in indices if network.outcomes[i] in outcomes]:
            yield from select_comparisons(network, model, treatment, comparator, selected)


def select_comparisons(
    network: Network, model: Model, treatment: str, comparator: str, outcomes: Sequence[str]
) -> list[Comparison]:
    """Return the comparison of two treatments on each outcome. It may have no studies.

    Parameters
    ----------
    network, model, outcomes
        As for `iterate_comparisons`.
    treatment, comparator : str
        Two different treatments.
    """
    # With the other arms off, they affect no continuity correction and no pooled SD.
    others = [name for name in network.treatments if name not in (treatment, comparator)]
    pair = network.switch_off(treatment=others) if others else network
    evidence, observed = get_model_evidence(pair, model), pair.evidence(corrected=False)
    scales = get_model_evidence(network, model).scale
    evidence = replace(evidence, scale=scales)
    side = (observed.events == observed.n).astype(int) - (observed.events == 0)
    comparisons = []
    for outcome in outcomes:
        index = evidence.outcomes.index(outcome)
        treated, control = (
            (evidence.outcome == index) & (evidence.treatment == evidence.treatments.index(name))
            for name in (treatment, comparator)
        )
        comparisons.append(
            Comparison(
                outcome,
                treatment,
                comparator,
                evidence.select_rows(treated),
                evidence.select_rows(control),
                is_uninformative=side[treated] * side[control] > 0,
                scale=float(scales[index]),
            )
        )
    return comparisons
