"""The base class of panels that compare the fit with that of a variant of its model."""

from collections.abc import Callable

from mmtc_widgets.model import Model
from mmtc_widgets.session import SessionSnapshot
from mmtc_widgets.tables import Result
from mmtc_widgets.widgets.panel import Panel
from mmtc_widgets.widgets.ui import Ui
lazy from mmtc_widgets.inference import Posterior


class VariantPanel(Panel):
    """Keeps a second model fitted while it is on screen, and compares the two finished fits."""

    streams = False
    _cached: tuple[tuple[Posterior, Posterior], Result] | None = None

    def fit_variant(self, ui: Ui, live: SessionSnapshot, model: Model) -> Posterior | None:
        """Return the fit of `model` once it and the state's own fit have finished.

        Parameters
        ----------
        ui : Ui
            Receives a line of text until then, or the error if the fit fails.
        live : SessionSnapshot
            The state and its fit.
        model : Model
            The variant.
        """
        progress = ui.fitting(live.observed_network, model)
        if live.finished and live.current and progress.finished:
            return progress.posterior
        if not progress.error and (live.current or not live.finished):
            ui.text("Fitting both models…", muted=True)
        return None

    def compare_with(
        self,
        ui: Ui,
        live: SessionSnapshot,
        model: Model,
        build_table: Callable[[Posterior, Posterior], Result],
    ) -> Result | None:
        """Return the comparison, computed once for each pair of fits, or None until both finish.

        Parameters
        ----------
        ui, live, model
            As for `fit_variant`.
        build_table : callable
            Receives the state's fit and the variant's.
        """
        if (variant := self.fit_variant(ui, live, model)) is None:
            return None
        fits = live.posterior, variant
        if self._cached is None or self._cached[0] != fits:
            self._cached = fits, build_table(*fits)
        return self._cached[1]
