"""Copula families. To add one, subclass `Exchangeable` and list it here."""

from mmtc_widgets.model.copulas.base import Copula, Exchangeable
from mmtc_widgets.model.copulas.clayton import Clayton
from mmtc_widgets.model.copulas.frank import Frank
from mmtc_widgets.model.copulas.gaussian import Gaussian
from mmtc_widgets.model.copulas.gumbel import Gumbel
from mmtc_widgets.model.copulas.independence import Independence

BUILT_IN_COPULAS = (Independence(), Gaussian(), Clayton(), Frank(), Gumbel())
COPULAS: dict[str, Copula] = {family.name: family for family in BUILT_IN_COPULAS}
"""The copula families, by name. Add an instance of an `Exchangeable` subclass to offer your own."""

__all__ = ["BUILT_IN_COPULAS", "COPULAS", "Clayton", "Copula", "Exchangeable"]
