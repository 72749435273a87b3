"""The errors for invalid settings of models and simulations."""

from collections.abc import Collection
from string.templatelib import Template

from mmtc_widgets.network import format_unknown_name
from mmtc_widgets.network.messages import Message


class _SettingsError(ValueError):
    """An error whose text is a `Message`.

    Parameters
    ----------
    message : str or Template
        The text. A t-string also gives its wording for the screen.
    """

    def __init__(self, message: str | Template) -> None:
        super().__init__(Message(message))


class ModelError(_SettingsError):
    """A model or prior that cannot be fitted, with the reason."""


class SimulationError(_SettingsError):
    """A mechanism, simulator or simulation study has invalid settings."""


def validate_choice(kind: str, value: object, options: Collection[str]) -> None:
    """Raise `ModelError`, with a suggestion, unless `value` is one of `options`.

    Parameters
    ----------
    kind : str
        What the value is, for the message.
    value : object
        The value to check.
    options : collection of str
        The valid values.
    """
    if not isinstance(value, str) or value not in options:
        raise ModelError(format_unknown_name(kind, value, options, max_count=len(options)))
