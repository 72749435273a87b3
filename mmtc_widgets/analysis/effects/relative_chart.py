"""The forest plots of one fit and of several named fits."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from mmtc_widgets.charts.base import Chart
from mmtc_widgets.charts.forest import ForestSeries, build_forest_chart
from mmtc_widgets.network import Network
from mmtc_widgets.tables import Provenance

_LEGEND_LABELS = {
    Provenance.SIMULATED: "simulated",
    Provenance.IMAGINED: "imagined trials",
    Provenance.HIDDEN: "results hidden",
    Provenance.EXTRAPOLATED: "extrapolated",
    Provenance.PREVIEW: "preview",
    Provenance.NOT_CONVERGED: "not converged",
}


def format_series_name(name: str, provenance: Iterable[Provenance]) -> str:
    """Return a legend entry, such as "Scenario A (imagined trials)".

    Parameters
    ----------
    name : str
        The series' name.
    provenance : iterable of Provenance
        The labels that the entry must carry.
    """
    present = set(provenance)
    labels = [text for label, text in _LEGEND_LABELS.items() if label in present]
    return f"{name} ({', '.join(labels)})" if labels else name


def build_effects_chart(
    rows: pd.DataFrame,
    *,
    network: Network,
    name: str = "Effect",
    previous: ForestSeries | None = None,
    **options: Any,
) -> Chart:
    """Draw one fit's effects.

    Parameters
    ----------
    rows : DataFrame
        Rows of `compute_effects`, on the log scale.
    network : Network
        Gives each outcome's scale and direction.
    name : str
        The series' name in tooltips.
    previous : ForestSeries, optional
        An earlier fit, drawn in grey.
    **options
        The keyword options of `build_forest_chart`.
    """
    series = [ForestSeries(name, rows), *filter(None, [previous])]
    return build_forest_chart(series, network, **options)


def build_comparison_chart(
    rows: pd.DataFrame,
    *,
    network: Network,
    series_names: Mapping[str, str],
    previous: ForestSeries | None = None,
    **options: Any,
) -> Chart:
    """Draw a series for each scenario.

    Parameters
    ----------
    rows : DataFrame
        Rows of `compare_effects`, on the log scale.
    network : Network
        Gives each outcome's scale and direction.
    series_names : mapping
        Each scenario's legend entry.
    previous : ForestSeries, optional
        An earlier fit, drawn in grey.
    **options
        The keyword options of `build_forest_chart`.
    """
    # `series_names` sets the order, so that sorting the rows changes no fit's colour.
    groups = dict(list(rows.groupby("scenario")))
    series = [
        ForestSeries(label, groups[name]) for name, label in series_names.items() if name in groups
    ]
    return build_forest_chart([*series, *filter(None, [previous])], network, **options)
