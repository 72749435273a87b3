"""Collect a run's padded draws under the model's own names and units."""

import numpy as np

from mmtc_widgets.array_types import Array, Floats
from mmtc_widgets.inference.chain_state import DrawBatch
from mmtc_widgets.inference.padding import PaddedProblem
from mmtc_widgets.inference.zero_cells import find_unbounded_directions
from mmtc_widgets.model import Model
from mmtc_widgets.model.design import build_design
from mmtc_widgets.model.implied import describe_covariance
from mmtc_widgets.network.evidence import Evidence

_BOUNDARY_PREDICTOR = 30.0  # the size of a linear predictor that stands for a risk of 0 or 1


class DrawAccumulator:
    """The draws of one run, and its running totals.

    Parameters
    ----------
    evidence
        The rows being fitted.
    model
        The resolved model.
    problem
        Their padded form, which the batches follow.
    """

    def __init__(self, evidence: Evidence, model: Model, problem: PaddedProblem) -> None:
        self.evidence, self.model, self._problem = evidence, model, problem
        self.chain_length = self.draw_count = self.divergence_count = self.step_count = 0
        self._acceptance_sum = 0.0
        self._batches: list[dict[str, Array]] = []
        self._design = build_design(evidence, model)
        self._directions = find_unbounded_directions(evidence)

    @property
    def mean_acceptance(self) -> float:
        """The mean acceptance probability."""
        return self._acceptance_sum / self.chain_length

    def add_batch(self, batch: DrawBatch) -> None:
        """Append a batch, without its padding and in the outcomes' own units.

        Parameters
        ----------
        batch
            From `Chains.draw_batch`.
        """
        evidence, signature, (trace, padded) = self.evidence, self._problem.signature, batch
        shape, design = trace.diverging.shape, self._design
        effects = padded["effects"].reshape(*shape, -1, signature.outcome_count)
        coefficients = np.concatenate(
            [effects[:, :, : design.linear_term_count], padded["baseline_slopes"]], 2
        )
        eta = padded["eta"][:, :, *self._problem.cell_index] * evidence.scale[evidence.outcome]
        directions = self._directions
        eta = np.where(directions.is_uninformative, directions.side * _BOUNDARY_PREDICTOR, eta)
        draws: dict[str, Array] = design.describe_coefficients(coefficients * evidence.scale)
        draws |= {"eta": eta.astype(np.float32), "diverging": trace.diverging}
        if self.model.slope_sd is not None:
            draws["slope_sd"] = padded["slope_sd"] * evidence.scale
        if self.model.heterogeneity != "none":
            draws |= describe_covariance(padded["covariance"][..., 0], self.model, evidence)
        if (selection := self._problem.data.selection) is not None:
            draws["reporting"] = padded["reporting"] * selection.reporting.is_free[0]
        if self.model.tau is not None:
            draws["tau"] = padded["tau"] * evidence.scale[0]
        if signature.is_exchangeable:
            draws |= self._unpad_dependence("theta", padded["theta"])
        elif signature.position_shapes["within"][0]:
            draws |= self._unpad_dependence("rho_within", padded["correlation"])
        self._batches.append(draws)
        self.chain_length += shape[1]
        self.draw_count += trace.diverging.size
        self.divergence_count += int(trace.diverging.sum())
        self.step_count += int(trace.step_counts.sum())
        self._acceptance_sum += float(trace.acceptance.mean(0).sum())

    def _unpad_dependence(self, name: str, by_unit: Floats) -> dict[str, Array]:
        """Return the mean over informative units and, if the units differ, each arm's value."""
        if not self._problem.signature.has_unit_dependence:
            return {name: by_unit[..., 0]}
        data, arms = self._problem.data, np.arange(self._problem.cell_index.arm.max() + 1)
        is_informative = data.priors.is_informative
        unit = arms if self.model.likelihood == "normal" else data.design.study[arms]
        return {
            name: by_unit[..., is_informative if is_informative.any() else [0]].mean(-1),
            f"{name}_by_arm": np.moveaxis(by_unit[..., unit], -1, 2).astype(np.float32),
        }

    def get_chains(self) -> dict[str, Array]:
        """Return all draws so far, as in `Posterior.chains`."""
        if len(self._batches) > 1:
            self._batches = [
                {
                    name: np.concatenate([batch[name] for batch in self._batches], 1)
                    for name in self._batches[0]
                }
            ]
        return self._batches[0]
