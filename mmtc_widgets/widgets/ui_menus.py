"""The menus of `Ui`, whose items run an action and store no value."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from mmtc_widgets.widgets.ui_controls import UiControls, find_option_index


class MenuItem(NamedTuple):
    """One item of a menu.

    Attributes
    ----------
    label : str
        Its text, unique within the menu.
    description : str
        A line shown below the label.
    on_select : callable
        Called with no arguments.
    group : str
        The heading under which a search lists it.
    keywords : str
        Further words by which a search finds it.
    """

    label: str
    description: str
    on_select: Callable[[], None]
    group: str = ""
    keywords: str = ""


class UiMenus(UiControls):
    """Drop-down menus, bars of views, and the switch of the Present mode."""

    def menu(
        self,
        key: str,
        label: str,
        items: Sequence[MenuItem],
        *,
        help: str,
        style: Literal["dropdown", "search", "bar"] = "dropdown",
        selected: str = "",
    ) -> None:
        """Show a menu of actions.

        Parameters
        ----------
        key : str
            Identifies the control within its panel.
        label : str
            The text of the button that opens it, or a bar's accessible name.
        items : sequence of MenuItem
            The actions, in order.
        help : str
            The explanation shown while the control is hovered or focused.
        style : {"dropdown", "search", "bar"}
            A list; a list with a search box; or buttons for the first items, and a list of all.
        selected : str
            The label of the item that a bar marks as current.
        """
        labels = [item.label for item in items]
        details = [[item.description, item.group, item.keywords] for item in items]
        self._add_node(
            "menu", key, label=label, help=help, style=style, options=labels,
            value=labels.index(selected) if selected else -1,
            details=self.drawing.add_part(details),
        )  # fmt: skip
        self._register_handler(
            key, lambda event: items[find_option_index(labels, event.value)].on_select()
        )

    def add_present_button(self) -> None:
        """Show the button that fills the screen with the widget. The browser holds its state."""
        help = "Fill the screen, with larger type. Esc returns."
        self._add_node("present", "present", label="Present", help=help)
