"""The base class of the panels that check a fit, and their common controls."""

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

from mmtc_widgets.analysis.estimable import EffectIndex
from mmtc_widgets.network.messages import Message
from mmtc_widgets.results import Fit
from mmtc_widgets.session import SessionSnapshot
from mmtc_widgets.tables import Result
from mmtc_widgets.widgets.result_panel import ResultPanel, select_comparator, select_outcome
from mmtc_widgets.widgets.ui import Ui
lazy from mmtc_widgets.inference import Posterior

_MAX_DRAW_COUNT = 4000  # a refined fit has up to ten times as many, which would slow each check


class CheckPanel(ResultPanel):
    """A result that is too slow to compute for every batch of draws."""

    streams = False
    _posterior: Posterior | None = None
    _fit: Fit | None = None
    _results: dict[Hashable, Result]

    def get_fit(self, live: SessionSnapshot) -> Fit:
        """Return the same `Fit`, with its cached values, until the posterior changes.

        Parameters
        ----------
        live : SessionSnapshot
            The state and its fit.
        """
        if self._fit is None or self._posterior is not live.posterior:
            self._posterior, self._results = live.posterior, {}
            self._fit = Fit(live.posterior.thin_draws(_MAX_DRAW_COUNT))
        return self._fit

    def get_result(
        self, live: SessionSnapshot, method: Callable[..., Result], **options: Any
    ) -> Result:
        """Return the result of a method of `Fit`, computed once per posterior and options.

        Parameters
        ----------
        live : SessionSnapshot
            The state and its fit.
        method : callable
            An unbound method, such as `Fit.deviance`.
        **options
            Its hashable keyword arguments.
        """
        fit, key = self.get_fit(live), (method, *options.items())
        if key not in self._results:
            self._results[key] = method(fit, **options)
        return self._results[key]


class EffectSelection(NamedTuple):
    """The names that identify one effect."""

    outcome: str
    treatment: str
    comparator: str


def select_effect(ui: Ui, live: SessionSnapshot) -> EffectSelection:
    """Draw the menus that select one estimable, bounded effect.

    Parameters
    ----------
    ui : Ui
        Receives the controls.
    live : SessionSnapshot
        The fit whose effects are offered.
    """
    posterior, network = live.posterior, live.posterior.network
    outcome, comparator = select_outcome(ui, live), select_comparator(ui, live)
    outcome_index = network.outcomes.index(outcome)
    comparator_index = network.treatments.index(comparator)
    treatments = {
        name: network.labels.format_treatment(name)
        for index, name in enumerate(network.treatments)
        if name != comparator
        and EffectIndex(outcome_index, index, comparator_index).is_bounded_in(posterior)
    }
    if not treatments:
        raise ValueError(
            Message(t"No effect against {comparator:treatment} is estimable on {outcome:outcome}.")
        )
    treatment = ui.select("/treatment", "Treatment", treatments, help="The treatment shown.")
    return EffectSelection(outcome, treatment, comparator)
