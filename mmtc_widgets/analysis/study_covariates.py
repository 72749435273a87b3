"""One study's values of a model's covariates."""

import math

from mmtc_widgets.network.covariate import CovariateValue
from mmtc_widgets.network.evidence import Evidence


def get_study_covariates(evidence: Evidence, study: int) -> dict[str, CovariateValue]:
    """Return a study's values as `Posterior.at_covariates` takes them.

    Parameters
    ----------
    evidence : Evidence
        A fit's evidence.
    study : int
        The study's index. Its baseline risk is the observed one, on the outcomes that it reports.
    """
    values: dict[str, CovariateValue] = {}
    for covariate in evidence.covariates:
        numbers = covariate.values[study].tolist()
        if covariate.is_baseline_risk:
            pairs = zip(evidence.outcomes, numbers, strict=True)
            values[covariate.name] = {name: each for name, each in pairs if not math.isnan(each)}
        else:
            levels = covariate.levels
            values[covariate.name] = levels[int(numbers[0])] if levels else numbers[0]
    return values
