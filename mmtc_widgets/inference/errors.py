"""Exceptions that end a fit for a reason other than its data or model."""


class SamplingCancelledError(Exception):
    """The caller cancelled this fit."""


class CompilationError(RuntimeError):
    """The process that compiles a sampler failed repeatedly."""
