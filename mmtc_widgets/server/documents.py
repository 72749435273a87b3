"""The text of new `.mmtc` files. Imports are lazy, since every Jupyter server loads this module."""

lazy from mmtc_widgets.datasets import EXAMPLES
lazy from mmtc_widgets.model import resolve_model
lazy from mmtc_widgets.network import DataError, Network
lazy from mmtc_widgets.readers.reader import inspect_data
lazy from mmtc_widgets.session import State
lazy from mmtc_widgets.session.document import serialize_state


def list_examples() -> list[dict[str, str]]:
    """Return the name, title and description of each example network."""
    return [
        {"name": name, "title": example.title, "description": example.description}
        for name, example in EXAMPLES.items()
    ]


def serialize_example(name: str) -> str:
    """Return a document that holds an example network.

    Parameters
    ----------
    name : str
        A key of `datasets.EXAMPLES`.
    """
    if name not in EXAMPLES:
        raise ValueError(f"There is no example {name!r}. Choose from {', '.join(EXAMPLES)}.")
    # The home-safety trials open with their paper's model, as they do in `mw.Explorer()`.
    return _serialize_network(EXAMPLES[name].load(), "achana-2b" if name == "poison" else None)


def serialize_spreadsheet(name: str, content: bytes) -> str:
    """Return a document that holds a spreadsheet's data.

    Parameters
    ----------
    name : str
        The name to give the network.
    content : bytes
        The spreadsheet. If it cannot be read without the user's answers, the document is empty
        and the Explorer asks for them. If no answer would help, DataError is raised.
    """
    parse_result = inspect_data(content)
    if parse_result.network is not None:
        return _serialize_network(parse_result.network.with_name(name))
    if parse_result.invalid_studies or any(problem.option for problem in parse_result.problems):
        return _serialize_network(Network())
    raise DataError(parse_result.problems)


def _serialize_network(network: Network, preset: str | None = None) -> str:
    return serialize_state(State(network, resolve_model(preset, network)))
