"""One repetition of a simulation study: draw a network, hide results, and fit each model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from mmtc_widgets.analysis.summary import summarize_draws
from mmtc_widgets.array_types import Booleans, Floats
from mmtc_widgets.model import Model, resolve_model
from mmtc_widgets.model.errors import SimulationError
from mmtc_widgets.model.selection.mechanisms import Mechanism
from mmtc_widgets.network import Network
from mmtc_widgets.network.errors import get_error_message
from mmtc_widgets.network.graph import label_components
from mmtc_widgets.seeds import Seed, derive_seed
from mmtc_widgets.simulation.simulator import Simulator
lazy from mmtc_widgets.inference import sample_posterior
lazy from mmtc_widgets.simulation.batch.engine import fit_batch, validate_batch_model

type Status = Literal["ok", "unconverged", "failed"]
type Winners = list[tuple[Sequence[int], float]]

MODEL_ROLES = ("univariate", "multivariate", "selection")
KNOWN = "known"  # the selection model that is given each data set's true mechanism
ENGINE_DESCRIPTIONS = {
    "fast": "Fast engine: each model's normal approximation, with that model's priors.",
    "exact": "Exact engine: each model's own likelihood, sampled by NUTS.",
}
STATISTICS = ("mean", "sd", "lower", "upper")
_SAMPLER_SEED_LIMIT = 2**31


class Run(NamedTuple):
    """One model's fit to one data set, as JSON values.

    Attributes
    ----------
    mechanism_index : int
        An index into `Plan.mechanisms`.
    repeat : int
        The index of the data set.
    model : str
        One of `MODEL_ROLES`.
    status : {"ok", "unconverged", "failed"}
        How the fit ended.
    message : str
        The cause, unless `status` is "ok".
    estimates : list of list of float
        `STATISTICS` for each row of `Simulator.truth()`; NaN where there is no estimate.
    winners : list of (sequence of int, float)
        The index of the best treatment on each outcome, with that tuple's probability. Empty
        unless every effect is estimable.
    """

    mechanism_index: int
    repeat: int
    model: str
    status: Status
    message: str
    estimates: list[list[float]]
    winners: Winners


class _FitResult(NamedTuple):
    status: Status
    message: str
    effect_draws: Floats | None = None  # (draw, treatment, outcome)
    is_estimable: Booleans | None = None  # (comparator, treatment, outcome)


@dataclass(frozen=True)
class Plan:
    """The settings that determine each repetition's result. `simulate` documents the fields."""

    simulator: Simulator
    mechanisms: tuple[Mechanism, ...]
    univariate: Model
    multivariate: Model
    engine: str
    seed: Seed
    selection: Any = None

    def validate(self) -> None:
        """Raise an error for settings under which every repetition would fail."""
        if self.engine not in ENGINE_DESCRIPTIONS:
            raise SimulationError(t"`engine` must be 'fast' or 'exact', not {self.engine!r}.")
        if not self.mechanisms or len(set(self.mechanisms)) < len(self.mechanisms):
            raise SimulationError("Give one or more mechanisms, each of them once.")
        validate_model = validate_batch_model if self.engine == "fast" else resolve_model
        networks = [self.generate_network(0, index) for index in range(len(self.mechanisms))]
        for index, network in enumerate(networks):
            for model in self.get_models(index).values():
                if not model.has_basic_design:
                    raise SimulationError(
                        "A simulated truth has one effect per treatment, so its models cannot have "
                        "covariates, components or unrelated means."
                    )
                validate_model(model, network)

    @property
    def roles(self) -> tuple[str, ...]:
        """The members of `MODEL_ROLES` that are fitted."""
        return MODEL_ROLES if self.selection is not None else MODEL_ROLES[:-1]

    def get_models(self, mechanism_index: int) -> dict[str, Model]:
        """Return the model of each of `roles`.

        Parameters
        ----------
        mechanism_index : int
            An index into `mechanisms`.
        """
        models = [self.univariate, self.multivariate]
        if self.selection is not None:
            assumed = (
                self.mechanisms[mechanism_index] if self.selection == KNOWN else self.selection
            )
            models.append(self.multivariate.replace(selection=assumed))
        return dict(zip(self.roles, models, strict=True))

    @property
    def labels(self) -> tuple[str, ...]:
        """A distinct label for each mechanism."""
        labels = [mechanism.rule.label for mechanism in self.mechanisms]
        shares = ["" if each.share is None else f" {each.share:.0%}" for each in self.mechanisms]
        for suffixes in (shares, [f" ({i + 1})" for i in range(len(labels))]):
            pairs = zip(labels, suffixes, strict=True)
            labels = [label + suffix * (labels.count(label) > 1) for label, suffix in pairs]
        return tuple(labels)

    def generate_network(self, repeat: int, mechanism_index: int) -> Network:
        """Draw a repetition's data, and hide results.

        Parameters
        ----------
        repeat : int
            The index of the complete data set, which all mechanisms share.
        mechanism_index : int
            An index into `mechanisms`.
        """
        mechanism = self.mechanisms[mechanism_index]
        seed = derive_seed(self.seed, "hide", repeat, derive_seed(mechanism.seed))
        network = self.simulator.network(derive_seed(self.seed, "data", repeat))
        try:
            return mechanism.replace(seed=seed).apply(network)
        except SimulationError as error:
            label = self.labels[mechanism_index]
            raise SimulationError(
                t"Data set {repeat}, {label}: {get_error_message(error)}"
            ) from None

    def run_block(self, mechanism_index: int, repeats: Sequence[int]) -> list[Run]:
        """Fit each model to some repetitions. A fit that raises is recorded as failed.

        Parameters
        ----------
        mechanism_index : int
            An index into `mechanisms`.
        repeats : sequence of int
            The indices of the data sets.
        """
        networks = [self.generate_network(repeat, mechanism_index) for repeat in repeats]
        seeds = [derive_seed(self.seed, "fit", repeat) % _SAMPLER_SEED_LIMIT for repeat in repeats]
        return [
            Run(mechanism_index, repeat, role, fit.status, fit.message, *self._summarize_fit(fit))
            for role, model in self.get_models(mechanism_index).items()
            for repeat, fit in zip(repeats, self._fit_networks(networks, model, seeds), strict=True)
        ]

    def _fit_networks(
        self, networks: list[Network], model: Model, seeds: list[int]
    ) -> list[_FitResult]:
        try:
            return (_fit_fast if self.engine == "fast" else _fit_exact)(networks, model, seeds)
        except (ValueError, ArithmeticError, RuntimeError) as error:
            if len(networks) == 1:
                return [_FitResult("failed", f"{type(error).__name__}: {error}")]
            # Refit each network alone, so that only the failing ones are lost.
            pairs = zip(networks, seeds, strict=True)
            return [self._fit_networks([network], model, [seed])[0] for network, seed in pairs]

    def _summarize_fit(self, fit: _FitResult) -> tuple[list[list[float]], Winners]:
        """Return the `estimates` and the `winners` of a `Run`."""
        treatment_count, outcome_count = (
            len(self.simulator.treatments),
            len(self.simulator.outcomes),
        )
        comparators, treatments = np.triu_indices(treatment_count, 1)
        draws = fit.effect_draws
        if draws is None or fit.is_estimable is None:
            return np.full((outcome_count * len(treatments), len(STATISTICS)), np.nan).tolist(), []
        summary = summarize_draws(draws[:, treatments] - draws[:, comparators])
        is_estimable = fit.is_estimable[comparators, treatments]
        estimates = [np.where(is_estimable, summary[name], np.nan).T.ravel() for name in STATISTICS]
        winners: Winners = []
        if is_estimable.all():
            shape = (treatment_count,) * outcome_count
            best = (draws * self.simulator.benefit_signs).argmax(axis=1)
            codes, counts = np.unique(
                np.ravel_multi_index(tuple(best.T), shape), return_counts=True
            )
            tuples = np.transpose(np.unravel_index(codes, shape)).tolist()
            winners = list(zip(tuples, (counts / len(best)).tolist(), strict=True))
        return np.transpose(estimates).tolist(), winners


def _classify_fit(
    effect_draws: Floats, is_estimable: Booleans, converged: bool, message: str
) -> _FitResult:
    if not np.isfinite(effect_draws).all():
        return _FitResult("failed", "The draws were not all finite.")
    if converged:
        return _FitResult("ok", "", effect_draws, is_estimable)
    return _FitResult("unconverged", message, effect_draws, is_estimable)


def _fit_fast(networks: list[Network], model: Model, seeds: list[int]) -> list[_FitResult]:
    message = "The Gibbs chain's Monte Carlo error stayed above a tenth of a posterior SD."
    fits = []
    for network, fit in zip(networks, fit_batch(networks, model, seeds), strict=True):
        components = label_components(network.evidence())
        fits.append(_classify_fit(fit.d, components[:, None] == components, fit.converged, message))
    return fits


def _fit_exact(networks: list[Network], model: Model, seeds: list[int]) -> list[_FitResult]:
    fits = []
    for network, seed in zip(networks, seeds, strict=True):
        posterior = sample_posterior(network, model, seed=seed)
        bases = np.array([posterior.get_basis(k) for k in range(len(network.treatments))])
        converged, message = posterior.diagnostics.converged, posterior.diagnostics.message
        fits.append(_classify_fit(posterior.draws("d"), bases != "none", converged, message))
    return fits
