"""`fit`, and the `Fit` whose methods delegate to the analyses."""

import html
import warnings
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from mmtc_widgets import inference
from mmtc_widgets.analysis.arguments import validate_network
from mmtc_widgets.analysis.borrowing.borrowing_table import (
    build_borrowing_table,
    build_unreported_table,
)
from mmtc_widgets.analysis.contributions.contributions_table import (
    build_contribution_matrix_table,
    build_contributions_table,
)
from mmtc_widgets.analysis.decision.benefit_harm_table import build_benefit_harm_table
from mmtc_widgets.analysis.decision.net_benefit import Amounts
from mmtc_widgets.analysis.decision.net_benefit_table import (
    build_acceptability_table,
    build_net_benefit_table,
)
from mmtc_widgets.analysis.decision.risks import Baseline, FollowUp
from mmtc_widgets.analysis.decision.risks_table import build_risk_draws_table, build_risks_table
from mmtc_widgets.analysis.effects.league_table import build_league_table, build_pairwise_table
from mmtc_widgets.analysis.effects.parameters_table import (
    build_density_table,
    build_parameters_table,
    build_trace_table,
)
from mmtc_widgets.analysis.effects.relative import EffectScale, get_comparator_index
from mmtc_widgets.analysis.effects.relative_table import build_draws_table, build_effects_table
from mmtc_widgets.analysis.pairwise.pairwise_table import build_study_effects_table
from mmtc_widgets.analysis.ranking.ranks import OutcomeSelection
from mmtc_widgets.analysis.ranking.ranks_table import (
    build_joint_ranks_table,
    build_rank_probabilities_table,
    build_ranks_table,
    build_weighted_ranks_table,
)
from mmtc_widgets.analysis.refits import ProgressMonitor
from mmtc_widgets.model import Model
from mmtc_widgets.model.errors import validate_choice
from mmtc_widgets.network import Network
from mmtc_widgets.network.assembly import DirectionOption
from mmtc_widgets.results.checks import Checks
from mmtc_widgets.results.designs import CovariateValues, DesignAnalyses
from mmtc_widgets.tables import Call, Result
lazy from mmtc_widgets.inference import Diagnostics
lazy from mmtc_widgets.inference.progress import show_progress_bar
lazy from mmtc_widgets.readers import DataWarning
lazy from mmtc_widgets.results.arviz import to_arviz
lazy from mmtc_widgets.results.report.analysis_methods import describe_analyses
lazy from mmtc_widgets.results.report.catalogue import resolve_sections
lazy from mmtc_widgets.results.report.content import ReportInputs, SplitCache
lazy from mmtc_widgets.results.report.files import write_report
lazy from mmtc_widgets.results.report.methods import describe_methods
lazy from mmtc_widgets.results.script import generate_script


def fit(
    network: Network,
    model: Model | str | None = None,
    *,
    seed: int = 0,
    ess: int = 400,
    progress: bool = True,
    engine: str = "fast",
) -> Fit:
    """Fit a model, sampling until the chains have converged.

    If they do not converge, a warning and every result say why. What was assumed or set
    aside when the data were read is repeated as a warning.

    Parameters
    ----------
    network : Network
        The trials.
    model : Model, str or None
        A model or the name of a preset. None means "default".
    seed : int
        The random seed. The same seed gives the same result.
    ess : int
        The effective sample size that every effect, SD and correlation must reach.
    progress : bool
        Show a progress bar if the run takes more than two seconds.
    engine : {"fast", "numpyro"}
        "numpyro" runs the plain model of `mmtc_widgets.model.plain` under NumPyro's own
        `MCMC`. It samples the same posterior, far more slowly.

    Returns
    -------
    Fit
    """
    validate_network(network)
    validate_choice("engine", engine, ("fast", "numpyro"))
    if network.reading_notices:
        warnings.warn("\n".join(network.reading_notices), DataWarning, stacklevel=2)
    sample = inference.sample_posterior if engine == "fast" else inference.sample_with_numpyro
    posterior = sample(network, model, seed=seed, ess=ess, progress=progress)
    if not posterior.diagnostics.converged:
        warnings.warn(posterior.diagnostics.message, RuntimeWarning, stacklevel=2)
    return Fit(posterior)


class Fit(Checks, DesignAnalyses):
    """A fitted model. Its methods return results: DataFrames with notes and a `chart()`.

    Effects are against the reference and on the log scale, and intervals are 95%, by default.

    Parameters
    ----------
    posterior : Posterior
        The draws. `mw.fit` supplies them.
    """

    @property
    def network(self) -> Network:
        """The data that were fitted."""
        return self.posterior.network

    @property
    def model(self) -> Model:
        """The model that was fitted."""
        return self.posterior.model

    @property
    def seed(self) -> int:
        """The sampler's random seed."""
        return self.posterior.seed

    @property
    def diagnostics(self) -> Diagnostics:
        """Draws, the smallest ESS, the largest R-hat, divergences and the verdict."""
        return self.posterior.diagnostics

    def effects(
        self,
        comparator: str | None = None,
        *,
        outcome: OutcomeSelection = None,
        scale: EffectScale = "log",
        level: float = 0.95,
        predictive: bool = False,
        covariates: CovariateValues = None,
    ) -> Result:
        """Summarise each treatment's effect against a comparator.

        Parameters
        ----------
        comparator : str, optional
            The treatment that effects are against; by default the reference.
        outcome : str or sequence of str, optional
            By default, all outcomes.
        scale : {"log", "ratio"}
            "ratio" exponentiates log odds, rate and hazard ratios. Differences are unchanged.
        level : float
            The probability of the equal-tailed intervals.
        predictive : bool
            Whether to add the interval for the true effect in a new study.
        covariates : dict, optional
            The covariates' values, as for `with_covariates`; by default their means.

        Returns
        -------
        Result
            A row per outcome and treatment, with NaN where `basis` is "none". The column `scale`
            names each row's scale.
        """
        return build_effects_table(
            self.posterior.at_covariates(covariates),
            comparator,
            outcome=outcome,
            scale=scale,
            level=level,
            predictive=predictive,
        )

    def compare_studies(
        self,
        treatment: str,
        outcome: str | None = None,
        comparator: str | None = None,
        *,
        level: float = 0.95,
        covariates: CovariateValues = None,
    ) -> Result:
        """List one comparison's studies, beside their pooled estimate and the network's.

        Parameters
        ----------
        treatment : str
            The treatment.
        outcome : str, optional
            Needed if there are several.
        comparator : str, optional
            By default the reference.
        level : float
            The probability of the intervals.
        covariates : dict, optional
            The covariates' values, as for `with_covariates`; by default their means.

        Returns
        -------
        Result
            A row per study, then the estimates of `fit_pairwise` and `effects`, with `source`
            "study", "direct" or "network". Its chart is the study-level forest plot.
        """
        return build_study_effects_table(
            self.posterior.at_covariates(covariates), treatment, outcome, comparator, level=level
        )

    def parameters(self) -> Result:
        """Summarise the effects, slopes, components, SDs, correlations, tau and theta.

        Returns
        -------
        Result
            A row per parameter, with its `ess` and `r_hat`. Effects are on the log scale.
        """
        return build_parameters_table(self.posterior)

    def prior_posterior(
        self, parameter: str | Iterable[str] | None = None, *, treatment: str | None = None
    ) -> Result:
        """Estimate the prior and posterior densities of the parameters that the model does not fix.

        Parameters
        ----------
        parameter : str or iterable of str, optional
            Any of "sigma", "rho", "rho_within", "theta" and "tau"; by default all.
        treatment : str, optional
            Under unstructured heterogeneity, the treatment whose SDs to keep; by default all.

        Returns
        -------
        Result
            A row per parameter and grid `value`.
        """
        return build_density_table(self.posterior, parameter, treatment=treatment)

    def traces(self, treatment: str, outcome: str | None = None) -> Result:
        """Return the chains of one effect, and of the SD and correlations on its outcome.

        Parameters
        ----------
        treatment : str
            The treatment whose effect against the reference is returned.
        outcome : str, optional
            It may be omitted if the network has only one.

        Returns
        -------
        Result
            A row per `chain` and `draw`, and a column per parameter. Its chart is the trace plot.
        """
        return build_trace_table(self.posterior, treatment, outcome)

    def pairwise(
        self, outcome: str | None = None, *, level: float = 0.95, covariates: CovariateValues = None
    ) -> Result:
        """Summarise every treatment's effect against every other, on the log scale.

        Parameters
        ----------
        outcome : str, optional
            It may be omitted if the network has only one.
        level : float
            The probability of the equal-tailed intervals.
        covariates : dict, optional
            The covariates' values, as for `with_covariates`; by default their means.

        Returns
        -------
        Result
            The columns of `effects`, for each ordered pair that is estimable.
        """
        return build_pairwise_table(self.posterior.at_covariates(covariates), outcome, level=level)

    def league(
        self,
        outcome: str | None = None,
        *,
        upper_outcome: str | None = None,
        level: float = 0.95,
        covariates: CovariateValues = None,
    ) -> Result:
        """Format the pairwise effects as a league table.

        Parameters
        ----------
        outcome : str, optional
            It may be omitted if the network has only one.
        upper_outcome : str, optional
            A second outcome, for the cells above the diagonal. `outcome` is then below it.
        level : float
            The probability of the equal-tailed intervals.
        covariates : dict, optional
            The covariates' values, as for `with_covariates`; by default their means.

        Returns
        -------
        Result
            A square of text, each cell the row's median and interval against the column.
        """
        return build_league_table(
            self.posterior.at_covariates(covariates),
            outcome,
            upper_outcome=upper_outcome,
            level=level,
        )

    def risks(
        self,
        baseline: Baseline = None,
        comparator: str | None = None,
        *,
        level: float = 0.95,
        time: FollowUp = None,
        covariates: CovariateValues = None,
    ) -> Result:
        """Summarise absolute risks, risk differences, risk ratios and numbers needed to treat.

        A `log_rate` outcome has rates per unit of exposure in place of risks.

        Parameters
        ----------
        baseline : str, float, (float, float), array or dict, optional
            "mean", the default, is the mean of a random-effects model of the reference's arms, and
            "predictive" is that model's prediction for a new study. Otherwise it is the
            comparator's risk: a known number, a 95% interval, or at least 20 draws. A dict gives
            any of these by outcome.
        comparator : str, optional
            The treatment that the others are compared with; by default the reference.
        level : float
            The probability of the equal-tailed intervals.
        time : float or dict, optional
            For `log_hazard` outcomes, the follow-up time of the risks, in the data's unit; by
            default the median over the baseline's arms.
        covariates : dict, optional
            The covariates' values, as for `with_covariates`; by default their means.

        Returns
        -------
        Result
            A row per outcome and treatment. `chart(show=...)` takes "risk", "difference",
            "risk_ratio" or "nnt".
        """
        return build_risks_table(
            self.posterior.at_covariates(covariates), baseline, comparator, level=level, time=time
        )

    def draw_risks(
        self,
        baseline: Baseline = None,
        comparator: str | None = None,
        *,
        time: FollowUp = None,
        covariates: CovariateValues = None,
    ) -> Result:
        """Return the joint draws behind `risks`, for a decision model.

        Parameters
        ----------
        baseline : str, float, (float, float), array or dict, optional
            As for `risks`.
        comparator : str, optional
            The treatment that a given `baseline` describes; by default the reference.
        time : float or dict, optional
            As for `risks`.
        covariates : dict, optional
            The covariates' values, as for `with_covariates`; by default their means.

        Returns
        -------
        Result
            The rows of `draws`, with a column "outcome: treatment" for each bounded risk.
        """
        return build_risk_draws_table(
            self.posterior.at_covariates(covariates), baseline, comparator, time=time
        )

    def compute_net_benefit(
        self,
        values: Amounts,
        costs: Amounts,
        *,
        baseline: Baseline = None,
        comparator: str | None = None,
        time: FollowUp = None,
        better: DirectionOption = None,
        correlated: bool = True,
        level: float = 0.95,
        covariates: CovariateValues = None,
    ) -> Result:
        """Compute each treatment's net benefit: the value of its outcomes less its cost.

        `compute_acceptability` gives the acceptability curve.

        Parameters
        ----------
        values : dict
            For every outcome, the value of one event, or of one unit of a continuous outcome, in
            the unit of `costs`. It is a gain if higher is better, and a loss if lower is. 0 leaves
            the outcome out.
        costs : dict
            Each treatment's cost per person.
        baseline : str, float, (float, float), array or dict, optional
            As for `risks`.
        comparator : str, optional
            The treatment that net benefit is against, and that a given `baseline` describes; by
            default the reference.
        time : float or dict, optional
            As for `risks`.
        better : {"higher", "lower"} or dict, optional
            The favourable direction, for all outcomes or by outcome, in place of the network's.
        correlated : bool
            False discards the correlation between outcomes. The columns that start with `joint_`
            then hold the figures that keep it.
        level : float
            The probability of the equal-tailed intervals.
        covariates : dict, optional
            The covariates' values, as for `with_covariates`; by default their means.

        Returns
        -------
        Result
            A row per treatment. `mean` is the expected net benefit per person against the
            comparator, and `optimal` marks the highest. `p_best` is the probability of being best,
            and `evpi` the expected value of perfect information: the least `expected_loss`.
        """
        return build_net_benefit_table(
            self.posterior.at_covariates(covariates),
            values,
            costs,
            baseline=baseline,
            comparator=comparator,
            time=time,
            better=better,
            correlated=correlated,
            level=level,
        )

    def compute_acceptability(
        self,
        values: Amounts,
        costs: Amounts,
        multipliers: Iterable[float] | None = None,
        *,
        baseline: Baseline = None,
        comparator: str | None = None,
        time: FollowUp = None,
        better: DirectionOption = None,
        correlated: bool = True,
        covariates: CovariateValues = None,
    ) -> Result:
        """Compute the acceptability curves: the decision as the willingness to pay changes.

        Parameters
        ----------
        values, costs : dict
            As for `compute_net_benefit`.
        multipliers : iterable of float, optional
            Each multiplies all of `values`; by default 0 to 3 in steps of 0.05.
        baseline, comparator, time, better, correlated
            As for `compute_net_benefit`.
        covariates : dict, optional
            The covariates' values, as for `with_covariates`; by default their means.

        Returns
        -------
        Result
            `mean`, `p_best`, `optimal` and `evpi` for each multiplier and treatment.
            `chart(show="evpi")` plots the expected value of perfect information.
        """
        return build_acceptability_table(
            self.posterior.at_covariates(covariates),
            values,
            costs,
            multipliers,
            baseline=baseline,
            comparator=comparator,
            time=time,
            better=better,
            correlated=correlated,
        )

    def benefit_harm(
        self,
        first: str,
        second: str,
        comparator: str | None = None,
        *,
        better: DirectionOption = None,
        scale: EffectScale = "log",
        covariates: CovariateValues = None,
    ) -> Result:
        """Compute the probability that each treatment is better on both outcomes, one or neither.

        Parameters
        ----------
        first, second : str
            Two different outcomes.
        comparator : str, optional
            The treatment that effects are against; by default the reference.
        better : {"higher", "lower"} or dict, optional
            The favourable direction, for all outcomes or by outcome, in place of the network's.
        scale : {"log", "ratio"}
            The scale of the median effects in the columns `first` and `second`.
        covariates : dict, optional
            The covariates' values, as for `with_covariates`; by default their means.

        Returns
        -------
        Result
            A row per treatment. `chart(focus=treatment)` adds that treatment's draws.
        """
        return build_benefit_harm_table(
            self.posterior.at_covariates(covariates),
            first,
            second,
            comparator,
            better=better,
            scale=scale,
        )

    def ranks(
        self,
        outcomes: OutcomeSelection = None,
        *,
        better: DirectionOption = None,
        covariates: CovariateValues = None,
    ) -> Result:
        """Rank the treatments on each outcome, leaving out those not estimable or unbounded.

        Parameters
        ----------
        outcomes : str or sequence of str, optional
            By default, all outcomes.
        better : {"higher", "lower"} or dict, optional
            The favourable direction, for all outcomes or by outcome, in place of the network's.
        covariates : dict, optional
            The covariates' values, as for `with_covariates`; by default their means.

        Returns
        -------
        Result
            `p_best`, `sucra` and `mean_rank`, with its range. `chart(show="p_best")` plots P(best).
        """
        return build_ranks_table(self.posterior.at_covariates(covariates), outcomes, better=better)

    def rank_probabilities(
        self,
        outcomes: OutcomeSelection = None,
        *,
        better: DirectionOption = None,
        covariates: CovariateValues = None,
    ) -> Result:
        """Compute the probability of each rank, 1 being best.

        Parameters
        ----------
        outcomes : str or sequence of str, optional
            By default, all outcomes.
        better : {"higher", "lower"} or dict, optional
            The favourable direction, for all outcomes or by outcome, in place of the network's.
        covariates : dict, optional
            The covariates' values, as for `with_covariates`; by default their means.

        Returns
        -------
        Result
            A row per outcome, treatment and rank. `chart(cumulative=True)` plots `cumulative`.
        """
        return build_rank_probabilities_table(
            self.posterior.at_covariates(covariates), outcomes, better=better
        )

    def joint_ranks(
        self,
        outcomes: OutcomeSelection = None,
        *,
        better: DirectionOption = None,
        covariates: CovariateValues = None,
    ) -> Result:
        """Compute Liu's joint ranking: the probability of each tuple of per-outcome winners.

        Parameters
        ----------
        outcomes : str or sequence of str, optional
            By default, all outcomes.
        better : {"higher", "lower"} or dict, optional
            The favourable direction, for all outcomes or by outcome, in place of the network's.
        covariates : dict, optional
            The covariates' values, as for `with_covariates`; by default their means.

        Returns
        -------
        Result
            A row per tuple, in descending order of `probability`.
        """
        return build_joint_ranks_table(
            self.posterior.at_covariates(covariates), outcomes, better=better
        )

    def weighted_ranks(
        self,
        weights: Mapping[str, float] | None = None,
        *,
        better: DirectionOption = None,
        covariates: CovariateValues = None,
    ) -> Result:
        """Rank the treatments on the weighted mean of their effects, each signed by its direction.

        Parameters
        ----------
        weights : dict, optional
            Non-negative weights by outcome, with 0 for those omitted. By default they are equal.
        better : {"higher", "lower"} or dict, optional
            The favourable direction, for all outcomes or by outcome, in place of the network's.
        covariates : dict, optional
            The covariates' values, as for `with_covariates`; by default their means.

        Returns
        -------
        Result
            A row per treatment, with the score's summary and the columns of `ranks`.
        """
        return build_weighted_ranks_table(
            self.posterior.at_covariates(covariates), weights, better=better
        )

    def borrowing(
        self,
        comparator: str | None = None,
        *,
        univariate: Fit | None = None,
        covariates: CovariateValues = None,
    ) -> Result:
        """Compare this fit's intervals with those of one outcome at a time.

        Changes of a few percent show only in a long fit, such as one with `ess=4000`.

        Parameters
        ----------
        comparator : str, optional
            The treatment that effects are against; by default the reference.
        univariate : Fit, optional
            A fit of the same network. By default `model.univariate()` is fitted.
        covariates : dict, optional
            The covariates' values, as for `with_covariates`; by default their means.

        Returns
        -------
        Result
            Both fits' effects and each `width_change`, which `chart(widths=True)` plots.
        """
        return build_borrowing_table(
            self.posterior.at_covariates(covariates),
            comparator,
            univariate=univariate.posterior if univariate else None,
        )

    def compute_contributions(
        self,
        treatment: str,
        outcome: str | None = None,
        comparator: str | None = None,
        *,
        by: str = "study",
        covariates: CovariateValues = None,
    ) -> Result:
        """Compute each study's share of one estimate, and what is borrowed from other outcomes.

        Parameters
        ----------
        treatment : str
            The treatment whose effect is divided.
        outcome : str, optional
            It may be omitted if the network has only one.
        comparator : str, optional
            The treatment that the effect is against; by default the reference.
        by : str
            "study", "comparison", or a study column such as risk of bias. A column of many
            different numbers is grouped by tertile.
        covariates : dict, optional
            The covariates' values, as for `with_covariates`; by default their means.

        Returns
        -------
        Result
            A row per study, or group, and `outcome` that it reports. `share` sums to 1, and
            `borrowed` repeats it on the rows of other outcomes. An exchangeable prior has a row.
        """
        return build_contributions_table(
            self.posterior.at_covariates(covariates), treatment, outcome, comparator, by=by
        )

    def compute_contribution_matrix(
        self,
        outcome: str | None = None,
        comparator: str | None = None,
        *,
        by: str = "comparison",
        covariates: CovariateValues = None,
    ) -> Result:
        """Compute each direct comparison's share of every estimate on one outcome.

        Parameters
        ----------
        outcome : str, optional
            It may be omitted if the network has only one.
        comparator : str, optional
            Keep only the estimates against this treatment. By default every pair has a row.
        by : str
            "study", "comparison", or a study column such as risk of bias. A column of many
            different numbers is grouped by tertile.
        covariates : dict, optional
            The covariates' values, as for `with_covariates`; by default their means.

        Returns
        -------
        Result
            A row per estimable, bounded effect, which sums to 1, and a column per source.
        """
        return build_contribution_matrix_table(
            self.posterior.at_covariates(covariates), outcome, comparator, by=by
        )

    def unreported(self, outcome: str | None = None, *, level: float = 0.95) -> Result:
        """Predict the effect in each study on each outcome that it did not report.

        Parameters
        ----------
        outcome : str, optional
            By default, all outcomes.
        level : float
            The probability of the equal-tailed intervals.

        Returns
        -------
        Result
            A row per unreported contrast. The predictive limits add the study's sampling error.
        """
        return build_unreported_table(self.posterior, outcome, level=level)

    def draws(self, comparator: str | None = None, *, covariates: CovariateValues = None) -> Result:
        """Return the joint draws of every estimable effect, on the log scale.

        Parameters
        ----------
        comparator : str, optional
            The treatment that effects are against; by default the reference.
        covariates : dict, optional
            The covariates' values, as for `with_covariates`; by default their means.

        Returns
        -------
        Result
            A row per `chain` and `draw`, and a column "outcome: treatment v comparator" per effect.
        """
        return build_draws_table(self.posterior.at_covariates(covariates), comparator)

    def to_arviz(self, *, log_likelihood: bool = True) -> Any:
        """Return the chains as ArviZ data, labelled by treatment and outcome.

        Parameters
        ----------
        log_likelihood : bool
            Add each study's log likelihood, which `arviz.loo` needs. Its baselines and random
            effects are integrated out, which takes some seconds.

        Returns
        -------
        xarray.DataTree
        """
        return to_arviz(self.posterior, log_likelihood=log_likelihood)

    def script(self) -> str:
        """Return Python that rebuilds the data and the model, and repeats the fit."""
        return generate_script([Call.to_method(self.posterior, "effects")])

    def report(
        self,
        path: str | Path,
        sections: str | Iterable[str] | None = None,
        *,
        comparator: str | None = None,
        sensitivity: Mapping[str, Fit] | None = None,
        baseline: Baseline = None,
        time: FollowUp = None,
    ) -> None:
        """Write a report of PRISMA-NMA's results items, as a page or as a workbook of its tables.

        The page is self-contained, and a browser prints it to PDF. A section that cannot apply to
        the data or the model says why.

        Parameters
        ----------
        path : str or Path
            An .html or .xlsx file. If writing fails, an existing file is left as it was.
        sections : str or iterable of str, optional
            Any of "methods", "network", "studies", "effects", "league", "ranks", "risks",
            "heterogeneity", "inconsistency", "node_splits", "exact_node_splits", "funnel",
            "contributions", "model_fit", "design", "sensitivity", "parameters", "data" and
            "script", or "all". The default is all but "exact_node_splits", which refits the model
            for each comparison and replaces the approximate "node_splits". This `Fit` keeps those
            refits, also after an interrupt, so a second report does not repeat them.
        comparator : str, optional
            The treatment that effects are against; by default the reference.
        sensitivity : mapping of str to Fit, optional
            Further fits by name, to set beside this one.
        baseline, time
            As for `risks`.
        """
        sensitivity = {} if sensitivity is None else sensitivity
        if not isinstance(sensitivity, Mapping) or not all(
            isinstance(each, Fit) for each in sensitivity.values()
        ):
            raise TypeError('Name each fit: sensitivity={"Fixed effect": other}.')
        get_comparator_index(self.posterior.evidence, comparator)
        if baseline is not None or time is not None:
            self.risks(baseline, comparator, time=time)  # so that a bad value is an error here
        with show_progress_bar("Node-splitting") as report_progress:
            inputs = ReportInputs(
                self,
                comparator,
                {str(name): each for name, each in sensitivity.items()},
                risk_options={"baseline": baseline, "time": time},
                splits=self._split_cache,
                monitor=ProgressMonitor(report_progress),
            )
            write_report(Path(path), inputs, sections)

    def describe_methods(self, sections: str | Iterable[str] = ()) -> str:
        """Return the statistical methods for a paper: the model, its priors and the sampling.

        Parameters
        ----------
        sections : str or iterable of str
            Sections of `report` whose methods to add, such as `["ranks", "funnel"]`. They are not
            computed here, whereas a report describes only those that applied.
        """
        keys = resolve_sections(sections) if sections else []
        return "\n\n".join([*describe_methods(self.posterior), *describe_analyses(keys)])

    @cached_property
    def _split_cache(self) -> SplitCache:
        return {}

    def __repr__(self) -> str:
        """Return the headline and the effects."""
        return f"{self.headline}\n{self.effects().round(3)}"

    def _repr_html_(self) -> str:
        return f"<p><b>{html.escape(self.headline)}</b></p>{self.effects()._repr_html_()}"

    @property
    def headline(self) -> str:
        """The model and how the sampling went, in one line."""
        diagnostics = self.diagnostics
        return (
            f"Model {self.model.name}, {len(self.posterior.evidence.studies)} studies, "
            f"seed {self.seed}: {'converged' if diagnostics.converged else 'NOT converged'}, "
            f"{diagnostics.draws} draws, ESS {diagnostics.ess:.0f}, R-hat {diagnostics.r_hat:.3f}, "
            f"{diagnostics.divergences} divergences"
        )
