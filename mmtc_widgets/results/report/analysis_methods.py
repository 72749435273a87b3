"""How the results of a report's sections were computed, in the words of a paper."""

from collections.abc import Iterable

from mmtc_widgets.analysis.decision.baseline import MEAN_PRIOR_SD, SD_PRIOR_DF
from mmtc_widgets.results.report.catalogue import EXACT_SPLITS

_SPLIT_RULE = (
    "A multi-arm study that held both treatments gave direct evidence only, and its other arms, if "
    "two or more, formed a study of their own."
)
_METHODS = {
    "studies": "Each direct comparison was also meta-analysed alone, by quadrature, with the "
    "likelihood and priors of the corresponding univariate model. I² was from Cochran's Q.",
    "ranks": "The treatments that were estimable and bounded on an outcome were ranked in each "
    "posterior draw, and the ranks were summarised by their mean, the probability of being best "
    "and the surface under the cumulative ranking curve (SUCRA).",
    "risks": "For absolute risks, each draw of an effect was added to a draw of the baseline on "
    "the link scale. Any baseline that was not given came from a separate random-effects model of "
    "one treatment's arms, with the exact likelihood of their counts, a normal prior with SD "
    f"{MEAN_PRIOR_SD:g} around their median on its mean, and a half-t prior with {SD_PRIOR_DF} "
    "degrees of freedom and scale 1 on its SD. The number needed to treat was the reciprocal of "
    "the median risk difference.",
    "inconsistency": "Where the network allowed, consistency was tested by the design-by-treatment "
    "interaction test (Higgins et al. 2012) and by tests of one term for each loop and outcome "
    "(MICM and OICM; Liu et al. 2018). These were χ² tests by generalised least squares on a "
    "normal approximation, with the fitted correlations. Any between-study SD was estimated again "
    "under the model that allowed inconsistency.",
    "node_splits": "Direct and indirect evidence were compared by approximate node-splitting: "
    "generalised least squares on a normal approximation, with the fitted correlations, any "
    "between-study SD estimated again under each split, and a two-sided z test of the difference. "
    f"{_SPLIT_RULE}",
    EXACT_SPLITS: "Direct and indirect evidence were compared by node-splitting, with one refit "
    "for each comparison that could be split. Its estimates are posterior means, and its p-value "
    f"is twice the posterior probability of the less likely sign of the difference. {_SPLIT_RULE}",
    "funnel": "Small-study effects were examined in comparison-adjusted funnel plots, which show "
    "each pair of arms of a study, less its comparison's fixed-effect estimate, against its "
    "standard error. With enough studies, asymmetry was tested by Egger's weighted regression and "
    "by a random-effects (REML) regression on the standard error. Both took the points as "
    "independent.",
    "contributions": "A direct comparison's contribution was its share of an estimate's variance "
    "under a normal approximation, at the posterior mean covariances.",
    "model_fit": "Fit was assessed by the posterior mean residual deviance and the deviance "
    "information criterion (DIC).",
}


def describe_analyses(sections: Iterable[str]) -> list[str]:
    """Return a paragraph on the methods of some sections, or none if the model's covers them.

    Parameters
    ----------
    sections : iterable of str
        Keys of `SECTIONS`, in the report's order.
    """
    sentences = [_METHODS[key] for key in sections if key in _METHODS]
    return [" ".join(sentences)] if sentences else []
