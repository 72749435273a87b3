"""The immutable network of trials: its data, edits, validation and graph queries."""

from mmtc_widgets.network import graph
from mmtc_widgets.network.errors import DataError, Problem, format_unknown_name
from mmtc_widgets.network.evidence import Evidence
from mmtc_widgets.network.labels import Labels
from mmtc_widgets.network.measures import MEASURES, Margin, Measure, MeasureInfo
from mmtc_widgets.network.network import Network
from mmtc_widgets.network.study import Outcome, Result, Study

__all__ = [
    "MEASURES",
    "DataError",
    "Evidence",
    "Labels",
    "Margin",
    "Measure",
    "MeasureInfo",
    "Network",
    "Outcome",
    "Problem",
    "Result",
    "Study",
    "format_unknown_name",
    "graph",
]
