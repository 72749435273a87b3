"""Each study's own estimates and their standard errors, as funnel plots show them."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from mmtc_widgets.analysis.summary import get_name_index
from mmtc_widgets.array_types import Array
from mmtc_widgets.model import Model
from mmtc_widgets.model.margins import build_margins
from mmtc_widgets.network import DataError, Network

COMPARISON_COLUMNS = ["outcome", "treatment", "comparator"]


def _compute_study_contrasts(network: Network, order: Sequence[str] | None) -> pd.DataFrame:
    """Return each pair of arms of each study, with the one first in `order` as the comparator."""
    evidence = network.evidence()
    evidence.require_poolable()
    if order is not None and sorted(order) != sorted(evidence.treatments):
        raise DataError(f"order must name each treatment once: {', '.join(evidence.treatments)}.")
    ordered = list(order or evidence.treatments)
    rank = np.array([ordered.index(name) for name in evidence.treatments], dtype=np.int64)
    group = evidence.study * len(evidence.outcomes) + evidence.outcome
    rows = pd.DataFrame({"group": group}).reset_index()
    pairs = rows.merge(rows, on="group")
    arm, baseline = pairs["index_x"].to_numpy(), pairs["index_y"].to_numpy()
    is_ordered = rank[evidence.treatment[arm]] > rank[evidence.treatment[baseline]]
    arm, baseline = arm[is_ordered], baseline[is_ordered]
    side = build_margins(evidence, Model()).get_boundary_side()
    treatments = np.array(evidence.treatments, dtype=object)
    columns: dict[str, Array] = {
        "study": np.array(evidence.studies, dtype=object)[evidence.study[arm]],
        "outcome": np.array(evidence.outcomes, dtype=object)[evidence.outcome[arm]],
        "treatment": treatments[evidence.treatment[arm]],
        "comparator": treatments[evidence.treatment[baseline]],
        "estimate": evidence.y[arm] - evidence.y[baseline],
        "se": np.sqrt(evidence.variance[arm] + evidence.variance[baseline]),
        "corrected": np.isin(group[arm], group[side != 0]),
        "informative": side[arm] * side[baseline] != 1,
    }
    return pd.DataFrame(columns)


def compute_funnel_points(
    network: Network,
    outcome: str | None = None,
    treatment: str | None = None,
    comparator: str | None = None,
    *,
    order: Sequence[str] | None = None,
    hidden: Iterable[tuple[str, str]] = (),
) -> pd.DataFrame:
    """Compute the points of a funnel plot: one per pair of arms, study and outcome.

    A pair with no events in either arm, or only events in both, is omitted. Its estimate would
    reflect the continuity correction and the arms' sizes alone.

    Parameters
    ----------
    network : Network
        The data.
    outcome : str, optional
        Keep only this outcome.
    treatment : str, optional
        Keep only its comparison with `comparator`, which then defaults to the reference.
    comparator : str, optional
        Keep only the comparisons with this treatment.
    order : sequence of str, optional
        Every treatment. Without a `comparator`, the earlier of each pair is the comparator.
    hidden : iterable of (str, str)
        Pairs of a study and an outcome, which are marked `hidden` and left out of `pooled`.

    Returns
    -------
    DataFrame
        Each `estimate` and `se` on the linear scale, the comparison's fixed-effect estimate
        `pooled`, the `adjusted` difference from it, and whether the counts were `corrected`.
        `attrs["omitted_count"]` is the number of omitted pairs.
    """
    if treatment is not None:
        get_name_index(treatment, network.treatments, "treatment")
        comparator = network.reference if comparator is None else comparator
    if comparator is not None:
        get_name_index(comparator, network.treatments, "treatment")
        order = [comparator, *(name for name in network.treatments if name != comparator)]
    if outcome is not None:
        get_name_index(outcome, network.outcomes, "outcome")
    pairs = _compute_study_contrasts(network, order)
    for column, name in zip(COMPARISON_COLUMNS, (outcome, treatment, comparator), strict=True):
        if name is not None:
            pairs = pairs[pairs[column] == name]
    points = pairs[pairs["informative"]].drop(columns="informative").reset_index(drop=True)
    hidden_results = set(hidden)
    results = zip(points["study"], points["outcome"], strict=True)
    is_hidden = pd.Series([result in hidden_results for result in results], dtype=bool)
    groups = [points[column] for column in COMPARISON_COLUMNS]
    # A comparison with every result hidden is centred on those results, so that they still show.
    weights = (~is_hidden | is_hidden.groupby(groups).transform("all")) / points["se"] ** 2
    weighted_sum = (weights * points["estimate"]).groupby(groups).transform("sum")
    points["pooled"] = weighted_sum / weights.groupby(groups).transform("sum")
    points["adjusted"] = points["estimate"] - points["pooled"]
    points["corrected"], points["hidden"] = points.pop("corrected"), is_hidden
    points.attrs["omitted_count"] = len(pairs) - len(points)
    return points
