"""The methods of `Fit` that check it, and `compare_models`."""

from collections.abc import Callable, Mapping
from functools import cache, cached_property, partial

import pandas as pd

from mmtc_widgets.analysis.consistency.splits import DEFAULT_MULTI_ARM_RULE, MultiArmRule
from mmtc_widgets.tables import Result
lazy from mmtc_widgets.analysis.consistency.heterogeneity import GlsInputs
lazy from mmtc_widgets.analysis.consistency.inconsistency_table import (
    build_design_by_treatment_table,
    build_loop_term_table,
    build_micm_table,
)
lazy from mmtc_widgets.analysis.consistency.node_split_table import build_screen_table
lazy from mmtc_widgets.analysis.model_fit.deviance import (
    compute_cpo,
    compute_dic,
    compute_study_deviance,
)
lazy from mmtc_widgets.analysis.model_fit.deviance_table import (
    build_cpo_table,
    build_deviance_table,
    build_dic_table,
)
lazy from mmtc_widgets.analysis.model_fit.leave_one_out import (
    LeaveOneOutAnalysis,
    run_leave_one_out,
)
lazy from mmtc_widgets.analysis.model_fit.leave_one_out_table import (
    build_influence_table,
    build_score_table,
)
lazy from mmtc_widgets.analysis.refits import ProgressMonitor
lazy from mmtc_widgets.analysis.reporting_bias.selection import SEARCH_RATIOS, estimate_effects
lazy from mmtc_widgets.analysis.reporting_bias.selection_table import (
    build_selection_table,
    build_tipping_ratio_table,
)
lazy from mmtc_widgets.analysis.reporting_bias.tipping import compute_tipping_points
lazy from mmtc_widgets.analysis.reporting_bias.tipping_table import build_tipping_table
lazy from mmtc_widgets.inference.posterior import Posterior
lazy from mmtc_widgets.inference.progress import show_progress_bar

type FloatSeries = pd.Series[float]  # lazy, since `help` evaluates annotations and this one raises


class Checks:
    """The checks of a fit. Slow intermediate values are cached for the life of the object."""

    posterior: Posterior

    def dic(self) -> FloatSeries:
        """Compute the deviance information criterion. To compare models, use `compare_models`.

        Returns
        -------
        Series
            `residual_deviance`, `pd`, `dic`, the number of data `points`, the total `deviance` and
            `dic_total`. `dic` is the residual deviance plus `pd`. Where a copula joins several
            outcomes it is `dic_total`, the total deviance plus `pd`, as Liu reports it.
        """
        return compute_dic(self.posterior, self._study_deviance)

    def deviance(self) -> Result:
        """Compute each study's residual deviance, which should be near its number of `points`."""
        return build_deviance_table(self.posterior, self._study_deviance)

    def cpo(self) -> Result:
        """Compute each study's conditional predictive ordinate. `leave_one_out` is more stable."""
        return build_cpo_table(self.posterior, compute_cpo(self.posterior))

    def leave_one_out(self, *, refit: bool | None = None) -> Result:
        """Compute how well the other studies predict each study: its `log_score` and `p`.

        Parameters
        ----------
        refit : bool, optional
            Whether a study too influential to be removed by reweighting is refitted, or else
            approximated. By default, networks of up to 100 studies are refitted.
        """
        return build_score_table(self._get_leave_one_out(refit))

    def influence(
        self,
        treatment: str,
        outcome: str | None = None,
        comparator: str | None = None,
        *,
        refit: bool | None = None,
    ) -> Result:
        """Compute an effect without each study in turn, and its `change` in posterior SDs.

        Parameters
        ----------
        treatment : str
            The effect's treatment.
        outcome : str, optional
            Required if there are several.
        comparator : str, optional
            By default the reference.
        refit : bool, optional
            As in `leave_one_out`, whose computation is shared.
        """
        return build_influence_table(
            self.posterior, partial(self._get_leave_one_out, refit), treatment, outcome, comparator
        )

    def screen_splits(
        self, outcome: str | None = None, *, multi_arm: MultiArmRule = DEFAULT_MULTI_ARM_RULE
    ) -> Result:
        """Approximate `node_split` by least squares, with no refit.

        The between-study SDs are estimated again under each split.

        Parameters
        ----------
        outcome : str, optional
            Report only this outcome.
        multi_arm : {"apart", "whole"}
            As in `node_split`.
        """
        return build_screen_table(self.posterior, self._gls_inputs, outcome, multi_arm)

    def micm(self) -> Result:
        """Run Liu's tests of the loops: MICM over all outcomes, and OICM for each."""
        return build_micm_table(self.posterior, self._gls_inputs)

    def loop_terms(self) -> Result:
        """Estimate the terms of `micm`: each a direct estimate less the one along `through`."""
        return build_loop_term_table(self.posterior, self._gls_inputs)

    def design_by_treatment(self) -> Result:
        """Test whether studies of different sets of treatments agree, jointly and by outcome."""
        return build_design_by_treatment_table(self.posterior, self._gls_inputs)

    def tipping_point(
        self,
        outcome: str | None = None,
        treatment: str | None = None,
        comparator: str | None = None,
        *,
        shift: float = 0.0,
    ) -> Result:
        """Compute how much worse than predicted unreported results must be to change a conclusion.

        Parameters
        ----------
        outcome : str, optional
            By default, every outcome that has a direction.
        treatment : str, optional
            By default, every treatment whose effect is estimable and bounded.
        comparator : str, optional
            By default the reference.
        shift : float
            How much worse to assume those results, as a log ratio or a difference.

        Returns
        -------
        Result
            `lower`, `median` and `upper` are the effect at `shift`, so at 0 they are the fit's.
            `conclusion` is the fit's, and `tipping_point` is the shift that changes it.
        """
        return build_tipping_table(
            self.posterior, self._get_tipping_points, outcome, treatment, comparator, shift
        )

    def compute_selection_effects(
        self, ratio: float, *, by: str = "significance", comparator: str | None = None
    ) -> Result:
        """Compute the effects under a reporting odds ratio, from a fit without a selection model.

        The fit's draws are reweighted. If that is unreliable, the selection model is sampled.

        Parameters
        ----------
        ratio : float
            The odds that a favoured result is reported, over the odds for any other.
        by : {"significance", "direction"}
            Whether every significant result is favoured, or only one in favour of the treatment.
        comparator : str, optional
            By default the reference.

        Returns
        -------
        Result
            `lower`, `median` and `upper` of each estimable, bounded effect.
        """
        (estimate,) = estimate_effects(self.posterior, [ratio], by, comparator)
        return build_selection_table(self.posterior, estimate, ratio, by, comparator)

    def find_tipping_ratios(
        self, *, by: str = "significance", comparator: str | None = None
    ) -> Result:
        """Find the reporting odds ratio, up to 100, at which each effect's conclusion changes.

        Parameters
        ----------
        by, comparator
            As in `compute_selection_effects`.

        Returns
        -------
        Result
            The fit's `conclusion`, from whether its 95% interval excludes no effect; the
            `tipping_ratio`, infinite if the conclusion holds throughout; and the `new_conclusion`.
        """
        with show_progress_bar("Reporting ratios") as report_progress:
            monitor = ProgressMonitor(report_progress)
            estimates = list(
                estimate_effects(self.posterior, SEARCH_RATIOS, by, comparator, monitor)
            )
        return build_tipping_ratio_table(self.posterior, estimates, by, comparator)

    def __getstate__(self) -> dict[str, Posterior]:
        return {"posterior": self.posterior}

    @cached_property
    def _study_deviance(self) -> pd.DataFrame:
        return compute_study_deviance(self.posterior)

    @cached_property
    def _gls_inputs(self) -> GlsInputs:
        reason = "it is computed from the reported results alone"
        self.posterior.require_no_selection("A test of consistency", reason)
        return GlsInputs.from_posterior(self.posterior)

    @cached_property
    def _get_tipping_points(self) -> Callable[[str | None, str | None], pd.DataFrame]:
        return cache(partial(compute_tipping_points, self.posterior))

    @cached_property
    def _get_leave_one_out(self) -> Callable[[bool | None], LeaveOneOutAnalysis]:
        return cache(partial(_run_leave_one_out_with_progress, self.posterior))


def _run_leave_one_out_with_progress(
    posterior: Posterior, refit: bool | None
) -> LeaveOneOutAnalysis:
    with show_progress_bar("Leaving studies out") as report_progress:
        return run_leave_one_out(posterior, ProgressMonitor(report_progress), refit)


def compare_models(fits: Mapping[str, Checks]) -> Result:
    """Rank fits by DIC, best first. Fits of different data or incomparable likelihoods are refused.

    Parameters
    ----------
    fits : mapping of str to Fit
        Two or more fits, by name.

    Returns
    -------
    Result
        Each `model`'s entries of `Fit.dic`, and its `difference` from the best `dic_total`.
    """
    if not isinstance(fits, Mapping) or not all(isinstance(each, Checks) for each in fits.values()):
        raise TypeError('Name each fit: compare_models({"fixed": first, "random": second}).')
    return build_dic_table({str(name): fit.posterior for name, fit in fits.items()})
