"""The methods of `Fit` for meta-regression, additive components and unrelated mean effects."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

from mmtc_widgets.tables import Result
lazy from mmtc_widgets.analysis.components.components_table import (
    build_additivity_table,
    build_components_table,
    build_packages_table,
)
lazy from mmtc_widgets.analysis.model_fit.unrelated_means_table import (
    build_deviance_comparison_table,
)
lazy from mmtc_widgets.analysis.regression.regression_table import (
    build_explained_table,
    build_regression_table,
)
lazy from mmtc_widgets.inference.posterior import Posterior

type CovariateValues = Mapping[str, Any] | None


class DesignAnalyses:
    """The analyses of a fit whose effects depend on covariates, components or comparisons.

    Parameters
    ----------
    posterior : Posterior
        The draws.
    """

    def __init__(self, posterior: Posterior) -> None:
        self.posterior = posterior

    def with_covariates(self, values: CovariateValues) -> Self:
        """Return the same fit, with every result at other values of its covariates. No refit.

        Parameters
        ----------
        values : dict
            By covariate, a number, or a categorical column's level or `{level: share}`.
            "baseline_risk" is on the link scale, such as log odds: one number, or a dict by
            outcome. Covariates that are omitted keep their values, which start at their means.

        Returns
        -------
        Fit
        """
        return type(self)(self.posterior.at_covariates(values))

    def compute_regression(
        self,
        treatment: str | None = None,
        outcome: str | None = None,
        comparator: str | None = None,
        *,
        covariate: str | None = None,
        covariates: CovariateValues = None,
        level: float = 0.95,
    ) -> Result:
        """Compute one effect along one covariate, beside the studies' own estimates.

        Parameters
        ----------
        treatment, outcome : str, optional
            The effect. Each may be omitted if there is only one.
        comparator : str, optional
            By default the reference.
        covariate : str, optional
            The covariate that varies. It may be omitted if the model has only one.
        covariates : dict, optional
            The values of the others, and the value to mark, as for `with_covariates`.
        level : float
            The probability of the equal-tailed intervals.

        Returns
        -------
        Result
            Rows whose `kind` is "study", "line" or "current", each at a `value` of the covariate
            that may be `extrapolated`. Its chart is the bubble plot.
        """
        posterior = self.posterior.at_covariates(covariates)
        return build_regression_table(
            posterior, treatment, outcome, comparator, covariate=covariate, level=level
        )

    def compute_explained_heterogeneity(
        self, *, unadjusted: DesignAnalyses | None = None
    ) -> Result:
        """Compare each between-study SD with that of the model without covariates.

        Parameters
        ----------
        unadjusted : Fit, optional
            A fit of `model.replace(covariates=None)` to the same network. By default it is fitted.

        Returns
        -------
        Result
            Both SDs with their intervals, and the share of the variance that is `explained`.
        """
        return build_explained_table(self.posterior, _get_posterior(unadjusted))

    def compute_component_effects(
        self, *, covariates: CovariateValues = None, level: float = 0.95
    ) -> Result:
        """Summarise each component's effect against the inactive one, on the log scale.

        If none is inactive, it is the effect of adding the component to the reference.

        Parameters
        ----------
        covariates : dict, optional
            As for `with_covariates`; by default each covariate's mean.
        level : float
            The probability of the equal-tailed intervals.

        Returns
        -------
        Result
            A row per outcome and `component`, with NaN unless it is `estimable`.
        """
        return build_components_table(self.posterior.at_covariates(covariates), level=level)

    def compute_package_effects(
        self,
        packages: str | Iterable[str],
        comparator: str | None = None,
        *,
        covariates: CovariateValues = None,
        level: float = 0.95,
    ) -> Result:
        """Summarise the effects of packages of components, including those that no study tried.

        Parameters
        ----------
        packages : str or iterable of str
            Components joined by "+" in any order, such as "E+HV".
        comparator : str, optional
            Another package; by default the reference.
        covariates : dict, optional
            As for `with_covariates`; by default each covariate's mean.
        level : float
            The probability of the equal-tailed intervals.

        Returns
        -------
        Result
            A row per outcome and `package` on the log scale, with the number of `studies` that
            tried it, and NaN unless it is `estimable`.
        """
        posterior = self.posterior.at_covariates(covariates)
        return build_packages_table(posterior, packages, comparator, level=level)

    def check_additivity(self, *, ordinary: DesignAnalyses | None = None) -> Result:
        """Test whether the packages' effects in the ordinary model are sums of components.

        Parameters
        ----------
        ordinary : Fit, optional
            A fit of `model.replace(effects="symmetric")` to the same network. By default it is
            fitted.

        Returns
        -------
        Result
            A χ² `statistic`, `df` and `p` for all outcomes and for each. The notes compare DIC.
        """
        return build_additivity_table(self.posterior, _get_posterior(ordinary))

    def compare_deviance(self, *, other: DesignAnalyses | None = None) -> Result:
        """Compare each result's deviance under consistency and under unrelated mean effects.

        Parameters
        ----------
        other : Fit, optional
            A fit of the same network under whichever of the two this one is not. By default it is
            fitted.

        Returns
        -------
        Result
            A row per arm and outcome. Its chart is the deviance-against-deviance plot.
        """
        return build_deviance_comparison_table(self.posterior, _get_posterior(other))


def _get_posterior(fit: DesignAnalyses | None) -> Posterior | None:
    if fit is not None and not isinstance(fit, DesignAnalyses):
        raise TypeError(f"Expected the Fit that mw.fit returns, not {type(fit).__name__}.")
    return None if fit is None else fit.posterior
