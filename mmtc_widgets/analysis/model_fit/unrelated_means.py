"""Each data point's deviance under consistency and under unrelated mean effects (NICE TSD 4)."""

import numpy as np
import pandas as pd

from mmtc_widgets.analysis.model_fit.deviance import compute_row_deviance
from mmtc_widgets.model import Model
lazy from mmtc_widgets.inference.posterior import Posterior

NOTABLE_DEVIANCE_DIFFERENCE = 1.0
"""The expected deviance of one data point that fits. A larger improvement is pointed out."""


def get_counterpart_model(model: Model) -> Model:
    """Return the model with unrelated mean effects, or with consistency if it has those.

    Parameters
    ----------
    model : Model
        The model.
    """
    return model.replace(effects="symmetric" if model.effects == "unrelated" else "unrelated")


def compare_row_deviance(consistent: Posterior, unrelated: Posterior) -> pd.DataFrame:
    """Compute the mean residual deviance of each arm and outcome under both models.

    Parameters
    ----------
    consistent, unrelated : Posterior
        Fits of one network.

    Returns
    -------
    DataFrame
        In descending order of `difference`, which is positive where `unrelated` fits better.
    """
    evidence = consistent.evidence
    first, second = compute_row_deviance(consistent), compute_row_deviance(unrelated)
    table = pd.DataFrame(
        {
            "study": np.array(evidence.studies, object)[evidence.study],
            "treatment": np.array(evidence.treatments, object)[evidence.treatment],
            "outcome": np.array(evidence.outcomes, object)[evidence.outcome],
            "consistency": first,
            "unrelated": second,
            "difference": first - second,
        }
    )
    return table.sort_values("difference", ascending=False, ignore_index=True, kind="stable")
