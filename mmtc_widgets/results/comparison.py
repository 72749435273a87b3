"""Named fits side by side."""

from collections.abc import Mapping, Sequence

from mmtc_widgets.analysis.effects.comparison_table import build_comparison_table
from mmtc_widgets.analysis.effects.relative import EffectScale
from mmtc_widgets.results.fitted import Fit
from mmtc_widgets.tables import Result


def compare(
    fits: Mapping[str, Fit],
    comparator: str | None = None,
    *,
    outcome: str | Sequence[str] | None = None,
    scale: EffectScale = "log",
    level: float = 0.95,
    predictive: bool = False,
) -> Result:
    """Put the effects of several named fits in one table and one forest plot.

    Parameters
    ----------
    fits : dict
        The fits by name.
    comparator : str, optional
        The treatment that effects are against; by default the first fit's reference. A fit that
        lacks it is left out, with a note.
    outcome, scale, level, predictive
        As for `Fit.effects`.

    Returns
    -------
    Result
        The rows of `Fit.effects` for each `scenario`. If any fit has a provenance, such as
        imagined trials, `scenario_provenance` gives each one's.
    """
    if not isinstance(fits, Mapping) or not all(isinstance(each, Fit) for each in fits.values()):
        raise TypeError('Name each fit: compare({"Model 1": first, "Model 3": second}).')
    posteriors = {str(name): each.posterior for name, each in fits.items()}
    return build_comparison_table(
        posteriors, comparator, outcome=outcome, scale=scale, level=level, predictive=predictive
    )
