"""Phrases that the notes and tables of the analyses share."""

from collections.abc import Iterable

from mmtc_widgets.network import Labels, Network

SIGNIFICANCE_LEVEL = 0.05
_MAX_LISTED_NAMES = 5


def format_p_value(p: float) -> str:
    """Return text such as "p = 0.017".

    Parameters
    ----------
    p : float
        The p-value.
    """
    text = format_p_cell(p)
    return f"p < {text[1:]}" if text.startswith("<") else f"p = {text}"


def format_p_cell(p: float) -> str:
    """Return a p-value as a table prints it: "0.017" or "<0.001".

    Parameters
    ----------
    p : float
        The p-value.
    """
    return "<0.001" if p < 0.001 else f"{p:.{3 if p < 0.1 else 2}f}"


def format_treatments(names: Iterable[str], labels: Labels) -> str:
    """Join the labels of treatments with commas.

    Parameters
    ----------
    names : iterable of str
        The treatments.
    labels : Labels
        The network's labels.
    """
    return ", ".join(map(labels.format_treatment, names))


def format_outcomes(names: Iterable[str], labels: Labels) -> str:
    """Join the labels of outcomes with commas.

    Parameters
    ----------
    names : iterable of str
        The outcomes.
    labels : Labels
        The network's labels.
    """
    return ", ".join(map(labels.format_outcome, names))


def format_comparison_name(name: str, network: Network) -> str:
    """Return a key such as "E v UC" in labels. Any other text is returned unchanged.

    Parameters
    ----------
    name : str
        Two treatments' names joined by " v ", which a name may itself contain.
    network : Network
        The treatments and their labels.
    """
    pair = split_comparison_name(name, network)
    return network.labels.format_comparison(*pair) if pair else name


def split_comparison_name(name: str, network: Network) -> tuple[str, str] | None:
    """Return the treatment and the comparator in a key such as "E v UC", or None for other text.

    Parameters
    ----------
    name, network
        As for `format_comparison_name`.
    """
    parts, treatments = name.split(" v "), network.treatments
    for index in range(1, len(parts)):
        first, second = " v ".join(parts[:index]), " v ".join(parts[index:])
        if first in treatments and second in treatments:
            return first, second
    return None


def format_names(names: Iterable[str]) -> str:
    """Join the first few names, and count the rest.

    Parameters
    ----------
    names : iterable of str
        Names of studies or comparisons, which may hold commas.
    """
    names = list(names)
    omitted_count = len(names) - _MAX_LISTED_NAMES
    suffix = f", and {omitted_count} more" if omitted_count > 0 else ""
    return "; ".join(names[:_MAX_LISTED_NAMES]) + suffix
