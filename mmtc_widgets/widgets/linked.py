"""A small widget that shows selected controls beside selected panels."""

from collections.abc import Iterable
from typing import override

from mmtc_widgets.model import Model
from mmtc_widgets.model.errors import validate_choice
from mmtc_widgets.network import Network
from mmtc_widgets.session import Session, SessionSnapshot
from mmtc_widgets.widgets.design_controls import DESIGN_CONTROLS, DesignControls
from mmtc_widgets.widgets.frame import STACKED_LAYOUT_MAX_WIDTH, Size
from mmtc_widgets.widgets.model_controls import CONTROLS
from mmtc_widgets.widgets.panel import Panel
from mmtc_widgets.widgets.registry import ALL_PANELS, get_panel_class
from mmtc_widgets.widgets.ui import Ui

_CONTROLS = {**CONTROLS, **DESIGN_CONTROLS}
_COLUMN_GAP = 10
"""In pixels, as in style.css."""


class Linked(Panel):
    """A few controls beside the panels that they affect.

    Parameters
    ----------
    source : Network, Session or Panel
        The data, or a session or panel to stay linked with.
    model : Model or str, optional
        A model or a preset's name, for a new session only.
    controls : str or iterable of str
        The left column: settings of the model, such as "model", "within", "copula", "strength",
        "sd", "between" or "tau", and panels, such as "StudyGrid".
    show : str or iterable of str
        The panels in the right column.
    seed : int, optional
        The sampler's seed, for a new session only; by default 0.

    Examples
    --------
    >>> mw.widgets.Linked(net, "achana-2b", controls=["within"], show=["Effects"])
    """

    identifier = "Linked"
    needs_fit = False
    max_width = 1300
    size = Size(1100, 440)

    def __init__(
        self,
        source: Network | Session | Panel,
        model: Model | str | None = None,
        *,
        controls: str | Iterable[str] = ("model",),
        show: str | Iterable[str] = ("Effects",),
        seed: int | None = None,
    ) -> None:
        super().__init__(source, model, seed=seed)
        self._controls = [controls] if isinstance(controls, str) else list(controls)
        self._result_panels = [show] if isinstance(show, str) else list(show)
        self.switches_models = not {"model", "copula", "Priors"}.isdisjoint(self._controls)
        for name in self._controls:
            validate_choice("control", name, (*_CONTROLS, *ALL_PANELS))
        for name in self._result_panels:
            validate_choice("panel", name, ALL_PANELS)

    @override
    def render(self, ui: Ui, snapshot: SessionSnapshot) -> None:
        is_side_by_side = ui.width > STACKED_LAYOUT_MAX_WIDTH
        left_fraction = 0.5 if "NetworkView" in self._controls else 0.4
        left, right = (
            Size(int(ui.width * fraction) - _COLUMN_GAP if is_side_by_side else ui.width, ui.height)
            for fraction in (left_fraction, 1 - left_fraction)
        )
        with ui.box("linked"):
            with ui.box("column", "controls"):
                settings = DesignControls(ui, self.session, explain_absence=True)
                for name in self._controls:
                    if name in _CONTROLS:
                        _CONTROLS[name](settings)
                    else:
                        ui.panel(self.get_child(get_panel_class(name)), left)
            with ui.box("column", "results"):
                for name in self._result_panels:
                    ui.panel(self.get_child(get_panel_class(name)), right)
