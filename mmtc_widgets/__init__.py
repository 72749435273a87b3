"""Teach and explore Bayesian network meta-analysis with several correlated outcomes."""

# Names load on first use, so that a panel paints before the heavy libraries have loaded.
lazy from mmtc_widgets import datasets, homework, tutorial, widgets
lazy from mmtc_widgets.analysis.consistency.node_split_table import node_split
lazy from mmtc_widgets.analysis.consistency.transitivity_table import assess_transitivity
lazy from mmtc_widgets.analysis.pairwise.pairwise_table import fit_pairwise
lazy from mmtc_widgets.analysis.reporting_bias.funnel_table import egger, funnel
lazy from mmtc_widgets.analysis.reporting_bias.patterns_table import patterns
lazy from mmtc_widgets.analysis.sensitivity.sweep_table import sweep
lazy from mmtc_widgets.charts.graph import network_graph
lazy from mmtc_widgets.model import PRESETS, Model, ModelError, priors
lazy from mmtc_widgets.model.copulas import COPULAS
lazy from mmtc_widgets.model.errors import SimulationError
lazy from mmtc_widgets.model.participants import within_correlations
lazy from mmtc_widgets.model.selection.mechanisms import Mechanism
lazy from mmtc_widgets.model.selection.setting import ReportingRatio
lazy from mmtc_widgets.network import DataError, Network
lazy from mmtc_widgets.readers.reader import inspect_data, read_network
lazy from mmtc_widgets.results import Fit, compare, fit
lazy from mmtc_widgets.results.checks import compare_models
lazy from mmtc_widgets.session import Session
lazy from mmtc_widgets.session.document import load, save
lazy from mmtc_widgets.simulation.bias_table import hide_and_fit
lazy from mmtc_widgets.simulation.simulator import Simulator
lazy from mmtc_widgets.simulation.study import Simulation, simulate
lazy from mmtc_widgets.tables import Provenance, Result
lazy from mmtc_widgets.widgets import Explorer

__all__ = [
    "COPULAS",
    "PRESETS",
    "DataError",
    "Explorer",
    "Fit",
    "Mechanism",
    "Model",
    "ModelError",
    "Network",
    "Provenance",
    "ReportingRatio",
    "Result",
    "Session",
    "Simulation",
    "SimulationError",
    "Simulator",
    "assess_transitivity",
    "compare",
    "compare_models",
    "datasets",
    "egger",
    "fit",
    "fit_pairwise",
    "funnel",
    "hide_and_fit",
    "homework",
    "inspect_data",
    "load",
    "network_graph",
    "node_split",
    "patterns",
    "priors",
    "read_network",
    "save",
    "simulate",
    "sweep",
    "tutorial",
    "widgets",
    "within_correlations",
]
