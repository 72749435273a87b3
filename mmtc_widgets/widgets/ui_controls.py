"""The controls of `Ui`.

A control returns its value: `value` if it has an `on_change`, or else what the user last chose,
which the session keeps and saves.
"""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal

lazy import pandas as pd

from mmtc_widgets.widgets.frame import Download
from mmtc_widgets.widgets.ui_base import UiBase

# In pixels, generous for any font: a character of an option's button, and the button's padding.
CHARACTER_WIDTH, BUTTON_PADDING = 7, 20


def measure_buttons(labels: Iterable[str]) -> int:
    """Return the width in pixels below which a select's buttons become a menu.

    Parameters
    ----------
    labels : iterable of str
        The options' labels.
    """
    return sum(CHARACTER_WIDTH * len(text) + BUTTON_PADDING for text in labels)


class UiControls(UiBase):
    """Menus, sliders, text boxes, buttons, uploads and downloads."""

    def select[T](
        self,
        key: str,
        label: str,
        options: Iterable[T] | Mapping[T, str],
        value: T | None = None,
        *,
        help: str,
        on_change: Callable[[T], None] | None = None,
        style: Literal["menu", "buttons", "tabs"] = "menu",
    ) -> T:
        """Show a choice of one option, and return the selected value.

        Parameters
        ----------
        key : str
            Identifies the control within its panel. A key that starts with a slash, such as
            "/outcome", is shared by all panels.
        label : str
            The text beside the control.
        options : iterable or mapping
            The values, or each value's label.
        value : object, optional
            The initial value, or with `on_change` the current one.
        help : str
            The explanation shown while the control is hovered or focused.
        on_change : callable, optional
            Receives the new value, which the caller must store. Without it, the session stores it.
        style : {"menu", "buttons", "tabs"}
            How the options are shown. Buttons that do not fit in one row become a menu.
        """
        values, labels = _split_options(options)
        if not values:
            raise ValueError(f"There is nothing to choose as {label.lower()}.")
        chosen = (
            value if on_change else self._snapshot.state.view.get(self._get_setting_key(key), value)
        )
        index = next((values.index(each) for each in (chosen, value) if each in values), 0)

        if style == "buttons" and measure_buttons(labels) > self.width:
            style = "menu"

        def parse_label(sent: str) -> T:
            # A `Driver` may send a name where the screen shows its label.
            named = [each for each in values if each == sent and sent not in labels]
            return named[0] if named else values[find_option_index(labels, sent)]

        self._add_control(
            "select", key, label, help, index, parse_label, on_change, options=labels, style=style
        )
        return values[index]

    def choices[T](
        self,
        key: str,
        label: str,
        options: Iterable[T] | Mapping[T, str],
        value: Iterable[T] = (),
        *,
        help: str,
        on_change: Callable[[list[T]], None] | None = None,
    ) -> list[T]:
        """Show a checkbox for each option, and return the selected values.

        Parameters
        ----------
        key : str
            Identifies the control within its panel. A key that starts with a slash, such as
            "/outcome", is shared by all panels.
        label : str
            The text beside the control.
        options : iterable or mapping
            The values, or each value's label.
        value : iterable
            The initial value, or with `on_change` the current one.
        help : str
            The explanation shown while the control is hovered or focused.
        on_change : callable, optional
            Receives the new value, which the caller must store. Without it, the session stores it.
        """
        values, labels = _split_options(options)
        chosen = self._get_value(key, list(value), on_change)
        is_selected = [each in chosen for each in values]

        def parse_labels(sent: list[str]) -> list[T]:
            return [each for each, text in zip(values, labels, strict=True) if text in sent]

        self._add_control(
            "choices", key, label, help, is_selected, parse_labels, on_change, options=labels
        )
        return [each for each in values if each in chosen]

    def slider(
        self,
        key: str,
        label: str,
        low: float,
        high: float,
        value: float,
        *,
        step: float,
        help: str,
        on_change: Callable[[float], None] | None = None,
    ) -> float:
        """Show a slider with a number box, and return the number.

        Parameters
        ----------
        key : str
            Identifies the control within its panel. A key that starts with a slash, such as
            "/outcome", is shared by all panels.
        label : str
            The text beside the control.
        low, high : float
            The slider's range. With `on_change`, a number outside it may be typed.
        value : float
            The initial value, or with `on_change` the current one.
        step : float
            The slider's increment.
        help : str
            The explanation shown while the control is hovered or focused.
        on_change : callable, optional
            Receives the new value, which the caller must store. Without it, the session stores it.
        """
        chosen = float(self._get_value(key, value, on_change))
        if not on_change:
            chosen = min(max(chosen, low), high)
        self._add_control(
            "slider", key, label, help, chosen, float, on_change, low=low, high=high, step=step
        )
        return chosen

    def number(
        self,
        key: str,
        label: str,
        value: float,
        *,
        help: str,
        on_change: Callable[[float], None] | None = None,
    ) -> float:
        """Show a number box, and return the number.

        Parameters
        ----------
        key : str
            Identifies the control within its panel. A key that starts with a slash, such as
            "/outcome", is shared by all panels.
        label : str
            The text beside the control.
        value : float
            The initial value, or with `on_change` the current one.
        help : str
            The explanation shown while the control is hovered or focused.
        on_change : callable, optional
            Receives the new value, which the caller must store. Without it, the session stores it.
        """
        chosen = float(self._get_value(key, value, on_change))
        self._add_control("number", key, label, help, chosen, float, on_change)
        return chosen

    def entry(
        self,
        key: str,
        label: str,
        value: str = "",
        *,
        help: str,
        on_change: Callable[[str], None] | None = None,
        lines: int = 1,
    ) -> str:
        """Show a text box, and return its text, which is sent on Enter or on losing focus.

        Parameters
        ----------
        key : str
            Identifies the control within its panel. A key that starts with a slash, such as
            "/outcome", is shared by all panels.
        label : str
            The text beside the control.
        value : str
            The initial value, or with `on_change` the current one.
        help : str
            The explanation shown while the control is hovered or focused.
        on_change : callable, optional
            Receives the new value, which the caller must store. Without it, the session stores it.
        lines : int
            The box's height in lines.
        """
        chosen = str(self._get_value(key, value, on_change))
        self._add_control("entry", key, label, help, chosen, str, on_change, lines=lines)
        return chosen

    def toggle(
        self,
        key: str,
        label: str,
        value: bool = False,
        *,
        help: str,
        on_change: Callable[[bool], None] | None = None,
    ) -> bool:
        """Show a checkbox, and return whether it is ticked.

        Parameters
        ----------
        key : str
            Identifies the control within its panel. A key that starts with a slash, such as
            "/outcome", is shared by all panels.
        label : str
            The text beside the control.
        value : bool
            The initial value, or with `on_change` the current one.
        help : str
            The explanation shown while the control is hovered or focused.
        on_change : callable, optional
            Receives the new value, which the caller must store. Without it, the session stores it.
        """
        chosen = bool(self._get_value(key, value, on_change))
        self._add_control("toggle", key, label, help, chosen, bool, on_change)
        return chosen

    def numbers(
        self,
        key: str,
        label: str,
        frame: pd.DataFrame,
        *,
        help: str,
        on_change: Callable[[int, int, float], None],
    ) -> None:
        """Show a small editable table of numbers.

        Parameters
        ----------
        key : str
            Identifies the control within its panel.
        label : str
            The text beside the control.
        frame : DataFrame
            The numbers, with row and column labels.
        help : str
            The explanation shown while the control is hovered or focused.
        on_change : callable
            Receives the row index, the column index and the new number.
        """
        self._add_node(
            "numbers", key, label=label, help=help,
            rows=list(map(str, frame.index)), columns=list(map(str, frame.columns)),
            values=json.loads(frame.to_json(orient="values")),
        )  # fmt: skip
        self._register_handler(key, lambda event: on_change(*event.value))

    def button(
        self,
        key: str,
        label: str,
        on_click: Callable[[], None],
        *,
        help: str,
        disabled: bool = False,
        primary: bool = False,
        icon: Literal["undo", "redo", "expand", "shrink"] | None = None,
    ) -> None:
        """Show a button.

        Parameters
        ----------
        key : str
            Identifies the control within its panel.
        label : str
            The button's text.
        on_click : callable
            Called with no arguments.
        help : str
            The explanation shown while the control is hovered or focused.
        disabled : bool
            Whether it cannot be clicked.
        primary : bool
            Whether it is highlighted.
        icon : {"undo", "redo", "expand", "shrink"}, optional
            A symbol shown in place of `label`, which remains the button's accessible name.
        """
        self._add_node(
            "button", key, label=label, help=help, disabled=disabled, primary=primary, icon=icon
        )
        self._register_handler(key, lambda _: on_click())

    def upload(
        self,
        key: str,
        label: str,
        on_file: Callable[[str, bytes], None],
        *,
        help: str,
        accept: str = "",
    ) -> None:
        """Show a file picker.

        Parameters
        ----------
        key : str
            Identifies the control within its panel.
        label : str
            The text beside the control.
        on_file : callable
            Receives the file's name and its bytes.
        help : str
            The explanation shown while the control is hovered or focused.
        accept : str
            Comma-separated suffixes, such as ".csv,.xlsx".
        """
        self._add_node("upload", key, label=label, help=help, accept=accept)
        self._register_handler(key, lambda event: on_file(str(event.value), event.content))

    def download(
        self, key: str, label: str, filename: str, make: Callable[[], bytes | str], *, help: str
    ) -> None:
        """Show a button that downloads a file.

        Parameters
        ----------
        key : str
            Identifies the control within its panel.
        label : str
            The button's text.
        filename : str
            The file's name.
        make : callable
            Returns the content as text or bytes. It runs in the background on a click.
        help : str
            The explanation shown while the control is hovered or focused.
        """
        self._add_node("button", key, label=label, help=help, download=True)
        self._register_handler(key, lambda _: Download(filename, make))

    def fold(self, key: str, label: str, *, open: bool = False) -> bool:
        """Show a collapsible heading, and return whether its section is open.

        Parameters
        ----------
        key : str
            Identifies the control within its panel. A key that starts with a slash, such as
            "/outcome", is shared by all panels.
        label : str
            The heading.
        open : bool
            Whether it starts open.
        """
        is_open = bool(self._get_value(key, open, None))
        self._add_control("fold", key, label, "", is_open, bool, None)
        return is_open

    def _get_setting_key(self, key: str) -> str:
        """Return the key in the session's view settings; a leading slash makes it global."""
        return key[1:] if key.startswith("/") else f"{self._panel.identifier}.{key}"

    def _get_value(self, key: str, value: object, on_change: object) -> Any:
        return (
            value
            if on_change
            else self._snapshot.state.get_setting(self._get_setting_key(key), value)
        )

    def _add_control[T](
        self,
        kind: str,
        key: str,
        label: str,
        help: str,
        value: object,
        parse: Callable[[Any], T],
        on_change: Callable[[T], None] | None,
        **props: Any,
    ) -> None:
        session, setting = self._panel.session, self._get_setting_key(key)
        handle_change = on_change or (lambda chosen: session.set_view(setting, chosen))
        self._add_node(kind, key, label=label, help=help, value=value, **props)
        self._register_handler(key, lambda event: handle_change(parse(event.value)))


def _split_options[T](options: Iterable[T] | Mapping[T, str]) -> tuple[list[T], list[str]]:
    """Return the values and their labels. Events carry labels, so repeated ones are numbered."""
    values, labels, counts = list(options), [], Counter[str]()
    for label in map(str, options.values() if isinstance(options, Mapping) else values):
        unique_label = label
        while unique_label in counts:
            counts[label] += 1
            unique_label = f"{label} ({counts[label]})"
        counts[unique_label] += 1
        labels.append(unique_label)
    return values, labels


def find_option_index(labels: list[str], label: str) -> int:
    """Return the index of the option that an event names, or raise ValueError.

    Parameters
    ----------
    labels : list of str
        The options' labels.
    label : str
        The label that the browser sent.
    """
    if label not in labels:
        raise ValueError(f"“{label}” is no longer among the choices.")
    return labels.index(label)
