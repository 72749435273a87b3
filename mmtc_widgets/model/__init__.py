"""Models: their choices, priors, presets and copulas. Importing this loads no JAX."""

from mmtc_widgets.model.compatibility import resolve_model
from mmtc_widgets.model.errors import ModelError
from mmtc_widgets.model.pairs import PerPair
from mmtc_widgets.model.per_outcome import PerOutcome
from mmtc_widgets.model.settings import CHOICES, PRESETS, Model

__all__ = ["CHOICES", "PRESETS", "Model", "ModelError", "PerOutcome", "PerPair", "resolve_model"]
