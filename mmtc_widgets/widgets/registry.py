"""Every panel, and where the Explorer shows it. A panel's module loads when it is first shown."""

from collections.abc import Iterable
from importlib import import_module
from typing import Literal, NamedTuple, cast

from mmtc_widgets.model.errors import validate_choice
from mmtc_widgets.widgets.panel import Panel

type Side = Literal["controls", "results"]

EVIDENCE, MISSINGNESS, MODEL = "Evidence", "Missingness", "Model"
WHICH_WORKS, TRUST, WHAT_IF = "Which works?", "Can I trust it?", "What if?"
FILE_MENU = "File"
TABS: dict[Side, tuple[str, ...]] = {
    "controls": (EVIDENCE, MISSINGNESS, MODEL),
    "results": (WHICH_WORKS, TRUST, WHAT_IF),
}


class PanelEntry(NamedTuple):
    """A panel's registration in the Explorer.

    Attributes
    ----------
    module : str
        Its module in `widgets.panels`.
    topic : str
        The group by which `panels=` selects it and `.mmtc` files store it. It never changes.
    tab : str
        The tab that lists it on screen, or `FILE_MENU`.
    title : str
        Its name on screen, unique among the panels.
    summary : str
        One line on what it shows.
    keywords : str
        Synonyms by which the search finds it.
    """

    module: str
    topic: str
    tab: str
    title: str
    summary: str
    keywords: str


# By `Panel.identifier`, which .mmtc files store. A tab lists its panels in this order.
# fmt: off
PANELS: dict[str, PanelEntry] = {
    "NetworkView": PanelEntry(
        "graph", "Network", EVIDENCE, "Network",
        "The treatments, their comparisons and the studies. Switch any of them off.",
        "graph diagram map geometry exclude drop remove study imagine add trial reference merge",
    ),
    "Editor": PanelEntry(
        "editor", "Data", EVIDENCE, "Table",
        "Type or paste each arm's results.",
        "data editor spreadsheet enter edit numbers events counts",
    ),
    "Outcomes": PanelEntry(
        "editor", "Data", EVIDENCE, "Outcomes",
        "Each outcome's name, measure and good direction.",
        "endpoints labels rename scale higher lower better",
    ),
    "Columns": PanelEntry(
        "columns", "Data", EVIDENCE, "Study columns",
        "Keep only the studies with some characteristic.",
        "filter subgroup subset characteristics risk of bias year quality",
    ),
    "Hiding": PanelEntry(
        "missingness", "Missingness", MISSINGNESS, "Hide results",
        "Hide results on purpose, as selective reporting would.",
        "missing data mechanism MCAR MAR MNAR outcome reporting bias",
    ),
    "WithinStudy": PanelEntry(
        "priors", "Priors", MODEL, "Within studies",
        "The likelihood, and how one person's outcomes go together.",
        "priors correlation copula Clayton Gaussian Frank Gumbel dependence Kendall",
    ),
    "BetweenStudy": PanelEntry(
        "priors", "Priors", MODEL, "Between studies",
        "The prior on how true effects vary from study to study.",
        "priors heterogeneity correlation fixed effect random effects Wishart Turner Rhodes",
    ),
    "Design": PanelEntry(
        "regression", "Design", MODEL, "Design",
        "Add covariates, or split packages into components.",
        "meta-regression adjust moderator effect modifier baseline risk additive slopes",
    ),
    "EffectPriors": PanelEntry(
        "priors", "Priors", MODEL, "Effect priors",
        "The prior on the treatment effects.",
        "vague exchangeable seed",
    ),
    "Effects": PanelEntry(
        "effects", "Effects", WHICH_WORKS, "Forest plot",
        "Each treatment against one comparator.",
        "effects estimates odds ratio hazard ratio mean difference credible prediction interval",
    ),
    "League": PanelEntry(
        "league", "Effects", WHICH_WORKS, "League table",
        "Every treatment against every other.",
        "all pairs pairwise comparisons matrix head to head",
    ),
    "Ranks": PanelEntry(
        "ranks", "Ranks", WHICH_WORKS, "Ranks",
        "The order of the treatments on each outcome.",
        "ranking best worst winner SUCRA P-score cumulative rankogram hierarchy",
    ),
    "Risks": PanelEntry(
        "decision", "Effects", WHICH_WORKS, "Absolute risks",
        "How many people have the outcome on each treatment.",
        "NNT number needed to treat risk difference percent probability baseline",
    ),
    "StudyForest": PanelEntry(
        "studies", "Effects", WHICH_WORKS, "Studies",
        "The trials of one comparison, and their pooled estimate.",
        "pairwise meta-analysis direct evidence individual study results forest",
    ),
    "BenefitHarm": PanelEntry(
        "decision", "Effects", WHICH_WORKS, "Benefit and harm",
        "The effects on two outcomes at once.",
        "trade-off safety side effects adverse efficacy scatter ellipse",
    ),
    "JointRanks": PanelEntry(
        "ranks", "Ranks", WHICH_WORKS, "Joint ranking",
        "Which treatments are best on several outcomes at once.",
        "ranks overall all outcomes",
    ),
    "WeightedRanks": PanelEntry(
        "ranks", "Ranks", WHICH_WORKS, "Weighted ranking",
        "The order, given how much each outcome matters.",
        "ranks weights preferences importance benefit-risk MCDA",
    ),
    "NetBenefit": PanelEntry(
        "net_benefit", "Ranks", WHICH_WORKS, "Net benefit",
        "Which treatment to choose, given values and costs.",
        "decision cost-effectiveness economics money price utility QALY value of information EVPI",
    ),
    "Components": PanelEntry(
        "components", "Effects", WHICH_WORKS, "Components",
        "The effect of each part of a package, and of any combination.",
        "CNMA ingredients complex interventions",
    ),
    "Heterogeneity": PanelEntry(
        "heterogeneity", "Heterogeneity", TRUST, "Heterogeneity",
        "How much the studies differ: priors and posteriors.",
        "tau sigma SD variance I2 I-squared correlation density variation",
    ),
    "NodeSplit": PanelEntry(
        "consistency", "Checks", TRUST, "Node-splitting",
        "Whether direct and indirect evidence agree, for each comparison.",
        "local inconsistency incoherence disagree conflict loops side-splitting",
    ),
    "Funnel": PanelEntry(
        "reporting_bias", "Checks", TRUST, "Funnel plots",
        "Whether small studies find larger effects.",
        "publication bias small-study Egger asymmetry contour",
    ),
    "Contributions": PanelEntry(
        "contributions", "Effects", TRUST, "Contributions",
        "Which studies an estimate rests on.",
        "study weights share percentage CINeMA risk of bias",
    ),
    "Borrowing": PanelEntry(
        "borrowing", "Effects", TRUST, "Borrowing",
        "What fitting the outcomes together gains.",
        "strength precision narrower multivariate univariate joint separate",
    ),
    "Regression": PanelEntry(
        "regression", "Heterogeneity", TRUST, "Bubble plot",
        "Whether the effect changes with a covariate.",
        "meta-regression subgroup moderator effect modifier slope",
    ),
    "ExplainedHeterogeneity": PanelEntry(
        "regression", "Heterogeneity", TRUST, "Explained heterogeneity",
        "How much of the variation the covariates explain.",
        "meta-regression R2 R-squared residual",
    ),
    "Consistency": PanelEntry(
        "consistency", "Checks", TRUST, "Consistency tests",
        "Whether the network as a whole agrees with itself.",
        "global inconsistency incoherence design by treatment MICM OICM",
    ),
    "UnrelatedMeans": PanelEntry(
        "unrelated_means", "Checks", TRUST, "Deviance against deviance",
        "Each result's fit with and without assuming consistency.",
        "unrelated mean effects UME dev-dev inconsistency",
    ),
    "Patterns": PanelEntry(
        "reporting_bias", "Checks", TRUST, "Reported outcomes",
        "Which outcomes the studies report.",
        "missing patterns gaps outcome reporting bias ORBIT",
    ),
    "ModelFit": PanelEntry(
        "model_fit", "Checks", TRUST, "Fit to the data",
        "How well the model fits each study.",
        "goodness residual deviance DIC CPO leverage outliers",
    ),
    "ModelComparison": PanelEntry(
        "model_fit", "Checks", TRUST, "Compare models",
        "Which model fits the data best.",
        "DIC choose choice comparison fixed or random",
    ),
    "Additivity": PanelEntry(
        "components", "Checks", TRUST, "Additivity",
        "Whether a package's effect is the sum of its components'.",
        "CNMA interaction synergy",
    ),
    "Sampler": PanelEntry(
        "sampler", "Sampler", TRUST, "Convergence",
        "Whether the sampler has done its job.",
        "traces chains MCMC diagnostics R-hat rhat ESS effective sample size divergences",
    ),
    "Scenarios": PanelEntry(
        "scenarios", "Scenarios", WHAT_IF, "Pinned fits",
        "Compare, rename and return to the fits that you pinned.",
        "pins scenarios sensitivity analysis side by side unpin",
    ),
    "Bias": PanelEntry(
        "missingness", "Bias", WHAT_IF, "Bias from hiding",
        "How far hidden results move each model's estimates.",
        "missingness missing data truth MCAR MAR MNAR",
    ),
    "Sweep": PanelEntry(
        "sweep", "Heterogeneity", WHAT_IF, "Prior sweep",
        "The effects at each value of one prior setting.",
        "sensitivity analysis robustness assumptions vary correlation",
    ),
    "LeaveOneOut": PanelEntry(
        "model_fit", "Checks", WHAT_IF, "Leave one study out",
        "Whether a single study drives a result.",
        "influence influential outliers sensitivity analysis cross-validation LOO drop",
    ),
    "Unreported": PanelEntry(
        "borrowing", "Effects", WHAT_IF, "Unreported results",
        "What the results that were never reported would have been.",
        "predict impute imputation missing outcomes",
    ),
    "TippingPoint": PanelEntry(
        "reporting_bias", "Checks", WHAT_IF, "Tipping point",
        "How bad unreported results must be to change a conclusion.",
        "sensitivity analysis threshold worst case missing robustness",
    ),
    "SelectionModel": PanelEntry(
        "selection", "Checks", WHAT_IF, "Selection model",
        "The effects if significant results were more often reported.",
        "publication bias selective reporting adjust correct Copas sensitivity analysis",
    ),
    "RepeatedSimulation": PanelEntry(
        "repeated", "Bias", WHAT_IF, "Repeated simulation",
        "Bias and coverage over many simulated data sets, as in Liu's study.",
        "Monte Carlo RMSE",
    ),
    "Upload": PanelEntry(
        "upload", "Open", FILE_MENU, "Open",
        "Open a spreadsheet of your own, or saved work.",
        "import upload load file CSV Excel xlsx RevMan my data",
    ),
    "Save": PanelEntry(
        "upload", "Export", FILE_MENU, "Save the work",
        "Download the data, the model and the pins as one file.",
        "keep share mmtc",
    ),
    "Export": PanelEntry(
        "export", "Export", FILE_MENU, "Export",
        "Download figures, tables, a report or a script.",
        "save print paper PRISMA PDF PNG SVG CSV Excel image Python code draws",
    ),
}
# fmt: on
RESULT_VIEWS = tuple(name for name, entry in PANELS.items() if entry.tab in TABS["results"])

# The modules of panels that the Explorer does not list.
_COMPONENT_PANELS = {
    "StudyGrid": "grid",
    "Missingness": "missingness",
    "CopulaCloud": "priors",
    "Priors": "priors",
}
ALL_PANELS = _COMPONENT_PANELS | {name: entry.module for name, entry in PANELS.items()}


def get_panel_class(identifier: str) -> type[Panel]:
    """Import a registered panel's module and return its class.

    Parameters
    ----------
    identifier : str
        A key of `ALL_PANELS`.
    """
    module = import_module(f"mmtc_widgets.widgets.panels.{ALL_PANELS[identifier]}")
    for value in list(vars(module).values()):
        # `type(value)` leaves the module's lazy imports unresolved.
        is_panel_class = issubclass(type(value), type) and issubclass(value, Panel)
        if is_panel_class and value.identifier == identifier:
            return cast(type[Panel], value)
    raise LookupError(f"{module.__name__} has no panel with identifier={identifier!r}.")


def select_panels(names: Iterable[str] | None) -> list[str]:
    """Expand a list of names to panel identifiers, in the Explorer's order.

    Parameters
    ----------
    names : iterable of str or None
        Tabs, topics, and panels' identifiers or titles. A name that is both a topic and a panel
        selects the topic. None selects all.
    """
    if names is None:
        return list(PANELS)
    selectors: dict[str, tuple[str, ...]] = {
        identifier: (entry.topic, identifier, entry.tab, entry.title)
        for identifier, entry in PANELS.items()
    }
    selectors["Sweep"] += ("Priors",)  # the Priors panel contains it
    valid_names = dict.fromkeys(name for each in selectors.values() for name in each)
    names = [names] if isinstance(names, str) else list(names)
    for name in names:
        validate_choice("panel", name, valid_names)
    return [identifier for identifier, each in selectors.items() if set(each) & set(names)]
