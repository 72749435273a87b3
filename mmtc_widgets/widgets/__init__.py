"""The Explorer and its panels. Each panel also works alone: `mw.widgets.Effects(net, model)`."""

lazy from mmtc_widgets.widgets.explorer import Explorer
lazy from mmtc_widgets.widgets.linked import Linked
lazy from mmtc_widgets.widgets.panel import Panel
lazy from mmtc_widgets.widgets.panels.borrowing import Borrowing, Unreported
lazy from mmtc_widgets.widgets.panels.columns import Columns
lazy from mmtc_widgets.widgets.panels.components import Additivity, Components
lazy from mmtc_widgets.widgets.panels.consistency import Consistency, NodeSplit
lazy from mmtc_widgets.widgets.panels.contributions import Contributions
lazy from mmtc_widgets.widgets.panels.decision import BenefitHarm, Risks
lazy from mmtc_widgets.widgets.panels.editor import Editor, Outcomes
lazy from mmtc_widgets.widgets.panels.effects import Effects
lazy from mmtc_widgets.widgets.panels.export import Export
lazy from mmtc_widgets.widgets.panels.graph import NetworkView
lazy from mmtc_widgets.widgets.panels.grid import StudyGrid
lazy from mmtc_widgets.widgets.panels.heterogeneity import Heterogeneity
lazy from mmtc_widgets.widgets.panels.league import League
lazy from mmtc_widgets.widgets.panels.missingness import Bias, Hiding, Missingness
lazy from mmtc_widgets.widgets.panels.model_fit import LeaveOneOut, ModelComparison, ModelFit
lazy from mmtc_widgets.widgets.panels.net_benefit import NetBenefit
lazy from mmtc_widgets.widgets.panels.priors import (
    BetweenStudy,
    CopulaCloud,
    EffectPriors,
    Priors,
    WithinStudy,
)
lazy from mmtc_widgets.widgets.panels.ranks import JointRanks, Ranks, WeightedRanks
lazy from mmtc_widgets.widgets.panels.regression import Design, ExplainedHeterogeneity, Regression
lazy from mmtc_widgets.widgets.panels.repeated import RepeatedSimulation
lazy from mmtc_widgets.widgets.panels.reporting_bias import Funnel, Patterns, TippingPoint
lazy from mmtc_widgets.widgets.panels.sampler import Sampler
lazy from mmtc_widgets.widgets.panels.scenarios import Scenarios
lazy from mmtc_widgets.widgets.panels.selection import SelectionModel
lazy from mmtc_widgets.widgets.panels.studies import StudyForest
lazy from mmtc_widgets.widgets.panels.sweep import Sweep
lazy from mmtc_widgets.widgets.panels.unrelated_means import UnrelatedMeans
lazy from mmtc_widgets.widgets.panels.upload import Save, Upload
lazy from mmtc_widgets.widgets.ui import Ui

__all__ = [
    "Additivity",
    "BenefitHarm",
    "BetweenStudy",
    "Bias",
    "Borrowing",
    "Columns",
    "Components",
    "Consistency",
    "Contributions",
    "CopulaCloud",
    "Design",
    "Editor",
    "EffectPriors",
    "Effects",
    "ExplainedHeterogeneity",
    "Explorer",
    "Export",
    "Funnel",
    "Heterogeneity",
    "Hiding",
    "JointRanks",
    "League",
    "LeaveOneOut",
    "Linked",
    "Missingness",
    "ModelComparison",
    "ModelFit",
    "NetBenefit",
    "NetworkView",
    "NodeSplit",
    "Outcomes",
    "Panel",
    "Patterns",
    "Priors",
    "Ranks",
    "Regression",
    "RepeatedSimulation",
    "Risks",
    "Sampler",
    "Save",
    "Scenarios",
    "SelectionModel",
    "StudyForest",
    "StudyGrid",
    "Sweep",
    "TippingPoint",
    "Ui",
    "UnrelatedMeans",
    "Unreported",
    "Upload",
    "WeightedRanks",
    "WithinStudy",
]


def __dir__() -> list[str]:
    return list(__all__)
