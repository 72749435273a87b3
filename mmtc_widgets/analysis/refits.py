"""Further fits for the analyses that need them, with their progress and cancellation."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from mmtc_widgets.network.messages import Message
lazy from mmtc_widgets import inference
lazy from mmtc_widgets.inference.posterior import Posterior
lazy from mmtc_widgets.model import Model
lazy from mmtc_widgets.network import Network

# A variant's fit has the given fit's target effective sample size, within these limits.
_MIN_ESS, _MAX_ESS = 400, 20_000


@dataclass(frozen=True)
class ProgressMonitor:
    """Reports the progress of a sequence of fits, and cancels it.

    Attributes
    ----------
    report_progress : callable
        Called with the completed and the total number of steps.
    is_cancelled : callable
        Polled between steps and during sampling.
    """

    report_progress: Callable[[int, int], None] = lambda completed_count, total_count: None
    is_cancelled: Callable[[], bool] = lambda: False

    def iterate[T](self, items: Sequence[T]) -> Iterator[T]:
        """Yield each item and report the progress, until cancelled.

        Parameters
        ----------
        items : sequence
            One item per step.
        """
        for completed_count, item in enumerate(items):
            if self.is_cancelled():
                return
            self.report_progress(completed_count, len(items))
            yield item
        self.report_progress(len(items), len(items))

    def refit(
        self, network: Network, model: Model, seed: int, ess: int, warm: Posterior | None = None
    ) -> Posterior | None:
        """Sample a posterior to the end. Return None if cancelled first.

        Parameters
        ----------
        network : Network
            The data.
        model : Model
            The model.
        seed : int
            The sampler's seed.
        ess : int
            The target effective sample size.
        warm : Posterior, optional
            A fit whose tuning initialises the sampler.
        """
        posteriors = inference.stream_posteriors(
            network,
            model,
            seed=seed,
            ess=ess,
            warm=warm,
            cancelled=self.is_cancelled,
            interim=False,
        )
        return next((each for each in posteriors if each.diagnostics.finished), None)


NULL_MONITOR = ProgressMonitor()


def sample_variant(posterior: Posterior, model: Model) -> Posterior:
    """Fit another model to a fit's network, with its seed and about its precision.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    model : Model
        The other model.
    """
    ess = round(min(max(posterior.target_ess, _MIN_ESS), _MAX_ESS))
    return inference.sample_posterior(
        posterior.network, model, seed=posterior.seed, ess=ess, progress=True
    )


def resolve_variant(
    posterior: Posterior, model: Model, given: Posterior | None, parameter: str
) -> Posterior:
    """Return the user's fit of a variant of the model after checking it, or else sample one.

    Parameters
    ----------
    posterior : Posterior
        The fit that the variant is compared with.
    model : Model
        The variant. A given fit may differ from it in the prior on each treatment's effect.
    given : Posterior or None
        The user's fit.
    parameter : str
        The name of the parameter that passed `given`, for error messages.
    """
    if given is None:
        return sample_variant(posterior, model)
    if given.network.with_better(None) != posterior.network.with_better(None):
        raise ValueError(f"`{parameter}` must be a fit of the same network.")
    expected, actual = (
        each.replace(
            effects="symmetric" if each.effects == "vague" else each.effects
        ).get_settings()
        for each in (model, given.model)
    )
    if names := [name for name in expected | actual if expected.get(name) != actual.get(name)]:
        settings = ", ".join(f"{name}={expected.get(name)!r}" for name in names)
        raise ValueError(f"`{parameter}` must be a fit of this model with {settings}.")
    return given


def describe_variant_problems(variant: Posterior, label: str) -> list[str]:
    """Return a note if a second fit has finished without converging.

    Parameters
    ----------
    variant : Posterior
        The second fit.
    label : str
        Its name in the note.
    """
    diagnostics = variant.diagnostics
    has_failed = diagnostics.finished and not diagnostics.converged and not variant.is_preview
    return [Message(t"{label}: {diagnostics.message}")] * has_failed
