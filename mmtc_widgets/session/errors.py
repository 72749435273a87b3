"""Formats errors for widgets. Printed from a thread, they would appear under an unrelated cell."""

import logging

from mmtc_widgets.model.priors import Prior
from mmtc_widgets.model_labels import format_prior
from mmtc_widgets.network import Labels
from mmtc_widgets.network.errors import get_error_message
from mmtc_widgets.network.messages import Message, Wording, format_words

_logger = logging.getLogger("mmtc_widgets")


def format_error(error: Exception) -> str:
    """Return an error's message, and log its traceback to `mmtc_widgets`.

    The result may be a `Message`, which `Ui` shows in its wording for the screen.

    Parameters
    ----------
    error : Exception
        Anything but a ValueError or OSError is labelled as unexpected.
    """
    _logger.debug("Shown in a widget", exc_info=error)
    if isinstance(error, OSError) and error.strerror:
        subject = f": “{error.filename}”" if error.filename else ""
        return Message(t"{Wording(str(error), f'{error.strerror}{subject}.')}")
    if isinstance(error, ValueError | OSError):
        return get_error_message(error)
    return f"Unexpected {type(error).__name__}: {error}"


def format_for_screen(text: str, labels: Labels) -> str:
    """Return a message with controls' labels, display labels, and values and priors in words.

    Parameters
    ----------
    text : str
        A `Message`. Plain text is returned unchanged.
    labels : Labels
        The labels of the network on screen.
    """
    return format_words(
        text, labels, lambda v: format_prior(v, labels) if isinstance(v, Prior) else str(v)
    )
