"""The result type, with its scales, provenance, call, layout, formatter and exporter."""

from mmtc_widgets.tables.call import Call
from mmtc_widgets.tables.layout import COMPARATOR_GROUP, OUTCOME_GROUP, Column, Interval, Layout
from mmtc_widgets.tables.provenance import Provenance, get_provenance
from mmtc_widgets.tables.result import Result, create_result
from mmtc_widgets.tables.scales import SCALE_COLUMN, add_effect_scale, get_effect_scale

__all__ = [
    "COMPARATOR_GROUP",
    "OUTCOME_GROUP",
    "SCALE_COLUMN",
    "Call",
    "Column",
    "Interval",
    "Layout",
    "Provenance",
    "Result",
    "add_effect_scale",
    "create_result",
    "get_effect_scale",
    "get_provenance",
]
