"""Charts of each study's fit, and of the differences in DIC between models."""

from typing import Any

import pandas as pd

from mmtc_widgets.charts.bars import build_bar_chart
from mmtc_widgets.charts.base import Chart

NOTABLE_DIC_DIFFERENCE = 5


def build_deviance_chart(studies: pd.DataFrame, **size: Any) -> Chart:
    """Draw each study's residual deviance per data point.

    Parameters
    ----------
    studies : DataFrame
        Rows of `compute_study_deviance`.
    **size
        `width` and `height`, in pixels.
    """
    ratio = studies["residual_deviance"] / studies["points"]
    title = "Residual deviance per data point"
    caption = "line: 1, as in a good fit"
    return build_bar_chart(studies["study"], ratio, title, reference=1, caption=caption, **size)


def build_cpo_chart(studies: pd.DataFrame, **size: Any) -> Chart:
    """Draw each study's −log CPO, as in Figure 4 of Liu et al.

    Parameters
    ----------
    studies : DataFrame
        Rows of `compute_cpo`.
    **size
        `width` and `height`, in pixels.
    """
    title, caption = "−log conditional predictive ordinate (CPO)", "longer: less well predicted"
    return build_bar_chart(
        studies["study"], studies["minus_log_cpo"], title, caption=caption, **size
    )


def build_dic_chart(models: pd.DataFrame, **size: Any) -> Chart:
    """Draw each model's DIC above the best.

    Parameters
    ----------
    models : DataFrame
        Rows of `compare_dic`.
    **size
        `width` and `height`, in pixels.
    """
    return build_bar_chart(
        models["model"],
        models["difference"],
        "DIC above the best model's",
        reference=NOTABLE_DIC_DIFFERENCE,
        caption=f"line: {NOTABLE_DIC_DIFFERENCE}, a notable difference",
        **size,
    )
