"""A Python script that reproduces results from their calls."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from mmtc_widgets.model import Model
from mmtc_widgets.model.priors import Prior
from mmtc_widgets.network import Network
from mmtc_widgets.results.model_source import find_prior_classes, generate_model_source
from mmtc_widgets.results.network_source import (
    FROM_FRAME,
    generate_data_source,
    generate_switch_calls,
)
from mmtc_widgets.tables import Call
lazy from mmtc_widgets.inference import Posterior
lazy from mmtc_widgets.inference.diagnostics import DEFAULT_ESS
lazy from mmtc_widgets.model.selection.mechanisms import Mechanism

type HiddenBy = Mapping[Network, tuple[Network, Mechanism]]
"""For an observed network, the complete network and the mechanism that hid its results."""

_DEFAULT_ENGINE = "fast"


def generate_script(
    calls: Iterable[Call], hidden_by: HiddenBy | None = None, main: Posterior | None = None
) -> str:
    """Return a script that rebuilds the data and the fits, and lists each result in `tables`.

    The first network, model and fit are named `net`, `model` and `fit`.

    Parameters
    ----------
    calls : iterable of Call
        The calls of the results.
    hidden_by : mapping, optional
        The complete network and the mechanism behind each observed network. Without an entry, a
        network's hidden results are listed one by one.
    main : Posterior, optional
        The fit to define first, whichever the calls use first.
    """
    writer = _ScriptWriter(hidden_by or {})
    if main is not None:
        writer.format_value(main)
    expressions = "".join(dict.fromkeys(f"    {writer.format_value(call)},\n" for call in calls))
    imports = ["import mmtc_widgets as mw"]
    if writer.uses_pandas:
        imports.insert(0, "import pandas as pd\n")
    if writer.prior_classes:
        classes = ", ".join(sorted(writer.prior_classes))
        imports.append(f"from mmtc_widgets.model.priors import {classes}")
    output = (
        f"tables = [\n{expressions}]\nfor table in tables:\n"
        '    print(table.round(3).to_string(), *table.notes, sep="\\n")'
    )
    return "\n\n".join(["\n".join(imports), *writer.statements, output]) + "\n"


class _ScriptWriter:
    """Assigns each distinct network, model and fit to a variable, on its first use."""

    def __init__(self, hidden_by: HiddenBy) -> None:
        self.statements: list[str] = []
        self.prior_classes: set[str] = set()
        self.uses_pandas = False
        self._hidden_by = hidden_by
        self._variables: dict[tuple[str, object], str] = {}
        self._counts = Counter[str]()

    def format_value(self, value: Any) -> str:
        """Return an expression for `value`. Text enters it only through `repr`."""
        match value:
            case np.generic() | np.ndarray():
                return self.format_value(value.tolist())
            case float() if not math.isfinite(value):
                return f"float({str(value)!r})"
            case None | bool() | int() | float() | str():
                return repr(value)
            case Mapping():
                items = (map(self.format_value, item) for item in value.items())
                return "{" + ", ".join(": ".join(item) for item in items) + "}"
            case tuple():
                return f"({', '.join(map(self.format_value, value))}{',' * (len(value) == 1)})"
            case list() | range():
                return f"[{', '.join(map(self.format_value, value))}]"
            case Call():
                receiver = self.format_value(value.receiver) if value.receiver else "mw"
                return self._format_call(f"{receiver}.{value.name}", value.arguments, value.options)
            case Network():
                return self._define_network(value)
            case Model():
                self.prior_classes |= find_prior_classes(value)
                return self._assign("model", value, generate_model_source(value))
            case Prior():
                self.prior_classes.add(type(value).__name__)
                return repr(value)
            case Posterior():
                return self._define_fit(value)
        return self._format_settings(value)

    def _format_settings(self, value: Any) -> str:
        """Return the constructor call of a `Mechanism` or a `Simulator`."""
        if not is_dataclass(value):
            raise TypeError(f"A script cannot hold an argument of type {type(value).__name__}.")
        options = {
            field.name: getattr(value, field.name)
            for field in fields(value)
            if field.init and getattr(value, field.name) != field.default
        }
        return self._format_call(f"mw.{type(value).__name__}", (), options)

    def _format_call(
        self, function: str, arguments: Iterable[Any], options: Mapping[str, Any]
    ) -> str:
        positional = list(map(self.format_value, arguments))
        keywords = [f"{name}={self.format_value(value)}" for name, value in options.items()]
        return f"{function}({', '.join([*positional, *keywords])})"

    def _define_network(self, network: Network) -> str:
        complete, mechanism = self._hidden_by.get(network, (network, None))
        data = complete.all_on()
        if ("trials", data) not in self._variables:
            source = generate_data_source(data)
            self.uses_pandas |= source.startswith(FROM_FRAME)
            self._assign("trials", data, source)
        expression = ".".join([self._variables["trials", data], *generate_switch_calls(complete)])
        if mechanism:
            expression = f"{self.format_value(mechanism)}.apply({expression})"
        return self._assign("net", expression, expression)

    def _define_fit(self, posterior: Posterior) -> str:
        options: dict[str, Any] = {"seed": posterior.seed}
        if posterior.target_ess != DEFAULT_ESS:
            options["ess"] = posterior.target_ess
        if posterior.engine != _DEFAULT_ENGINE:
            options["engine"] = posterior.engine
        expression = self._format_call("mw.fit", (posterior.network, posterior.model), options)
        variable = self._assign("fit", expression, expression)
        if not posterior.chosen_covariates:
            return variable
        return f"{variable}.with_covariates({self.format_value(posterior.chosen_covariates)})"

    def _assign(self, prefix: str, key: object, expression: str) -> str:
        if (prefix, key) not in self._variables:
            self._counts[prefix] += 1
            count = self._counts[prefix]
            variable = self._variables[prefix, key] = prefix if count == 1 else f"{prefix}_{count}"
            self.statements.append(f"{variable} = {expression}")
        return self._variables[prefix, key]
