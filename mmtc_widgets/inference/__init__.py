"""Posterior sampling: a network and a model in, NumPy draws out. JAX loads at the first fit."""

from mmtc_widgets.inference.diagnostics import Diagnostics
from mmtc_widgets.inference.posterior import Posterior
from mmtc_widgets.inference.refinement import refine_posterior
from mmtc_widgets.inference.sampling import (
    approximate_posterior,
    compile_sampler,
    is_sampler_compiled,
    sample_posterior,
    stream_posteriors,
)
lazy from mmtc_widgets.inference.numpyro_engine import sample_with_numpyro

__all__ = [
    "Diagnostics",
    "Posterior",
    "approximate_posterior",
    "compile_sampler",
    "is_sampler_compiled",
    "refine_posterior",
    "sample_posterior",
    "sample_with_numpyro",
    "stream_posteriors",
]
