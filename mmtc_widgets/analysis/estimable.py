"""The look-up of one effect that a fit's data determine."""

from typing import NamedTuple

from mmtc_widgets.analysis.effects.relative import get_comparator_index, get_inestimability_reason
from mmtc_widgets.analysis.summary import get_name_index
from mmtc_widgets.array_types import Floats
from mmtc_widgets.network.messages import Message
lazy from mmtc_widgets.inference.posterior import Posterior


class EffectIndex(NamedTuple):
    """The indices of a treatment's effect against a comparator on one outcome."""

    outcome: int
    treatment: int
    comparator: int

    def select_draws(self, d: Floats) -> Floats:
        """Return the effect's draws.

        Parameters
        ----------
        d : ndarray, shape (draw, treatment, outcome)
            Draws of the effects against the reference.
        """
        return d[:, self.treatment, self.outcome] - d[:, self.comparator, self.outcome]

    def is_estimable_in(self, posterior: Posterior) -> bool:
        """Return whether studies link the two treatments on the outcome.

        Parameters
        ----------
        posterior : Posterior
            The fit.
        """
        return bool(posterior.get_basis(self.comparator)[self.treatment, self.outcome] != "none")

    def is_bounded_in(self, posterior: Posterior) -> bool:
        """Return whether the effect is estimable, and the data bound it on both sides.

        Parameters
        ----------
        posterior : Posterior
            The fit.
        """
        is_unbounded = posterior.get_unbounded_mask(self.comparator)[self.treatment, self.outcome]
        return self.is_estimable_in(posterior) and not is_unbounded


def locate_estimable_effect(
    posterior: Posterior, outcome: str, treatment: str, comparator: str | None
) -> EffectIndex:
    """Return an effect's indices. Raise `ValueError` if it is not estimable or is unbounded.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    outcome, treatment : str
        The effect.
    comparator : str or None
        None stands for the reference.
    """
    evidence = posterior.evidence
    effect = EffectIndex(
        get_name_index(outcome, evidence.outcomes, "outcome"),
        get_name_index(treatment, evidence.treatments, "treatment"),
        get_comparator_index(evidence, comparator),
    )
    comparator = evidence.treatments[effect.comparator]
    name = Message(t"{treatment:treatment} against {comparator:treatment} on {outcome:outcome}")
    if effect.treatment == effect.comparator:
        raise ValueError(
            Message(t"Choose a treatment other than the comparator, {treatment:treatment}.")
        )
    if not effect.is_estimable_in(posterior):
        raise ValueError(
            Message(t"{name} is not estimable: {get_inestimability_reason(posterior.model)}.")
        )
    if not effect.is_bounded_in(posterior):
        raise ValueError(
            Message(t"{name} rests on an arm with 0% or 100% events, so it is unbounded.")
        )
    return effect
