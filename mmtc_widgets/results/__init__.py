"""`Fit`, whose methods delegate to the analyses, and its report and script."""

from mmtc_widgets.results.comparison import compare
from mmtc_widgets.results.fitted import Fit, fit

__all__ = ["Fit", "compare", "fit"]
