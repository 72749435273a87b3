"""Networks of event counts drawn from a known truth."""

import dataclasses
import math
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, cycle, islice
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from mmtc_widgets.array_types import Floats
from mmtc_widgets.model.copulas import COPULAS
from mmtc_widgets.model.errors import SimulationError
from mmtc_widgets.model.margins import MARGINS, Margin, Observations
from mmtc_widgets.network import MEASURES, Network
from mmtc_widgets.seeds import Seed, derive_seed
from mmtc_widgets.simulation.simulator_settings import normalize_settings

LIU_RISKS = ((0.3, 0.4, 0.5), (0.4, 0.6, 0.4))
_MAX_LIU_CORRELATION = 0.95
# One participant followed for one unit of time, whose expected count is a risk or a rate.
_UNIT_OBSERVATION = Observations(0.0, 1.0)


@dataclass(frozen=True)
class Simulator:
    """A population of trials, from which `network(seed)` draws one network.

    On the link scale (log odds, log rate or log hazard), an arm's true value is that of its entry
    in `risks`, plus the study's baseline shift, plus an N(0, Σ/2) effect, so that every contrast
    has covariance Σ. Its counts are the margins' quantiles at one draw from the copula.

    Parameters
    ----------
    studies : int
        The number of trials.
    treatments, outcomes : int or sequence of str, optional
        A number, or names; by default from the shape of `risks`. The first treatment is the
        reference.
    risks : array_like of shape (outcome, treatment), optional
        The expected events per participant in one unit of time: a risk, or under "log_rate" a
        rate. By default 0.3 to 0.6, with another treatment highest on each outcome.
    size : int or (int, int)
        Participants per arm, or the range from which each trial draws that number.
    multi_arm : float
        The share of trials that get a third arm.
    designs : sequence of sequence of str, optional
        The treatments of each design, used in turn; by default every pair.
    sd : float or sequence of float
        The between-study SD of a log ratio, or one per outcome.
    between : float or array_like of shape (outcome, outcome)
        The between-study correlation of outcomes.
    baseline_sd : float
        The SD, on the link scale, of the shift that a trial's arms share.
    copula : str
        The key in `COPULAS` of the family that joins an arm's outcomes.
    within : float
        The copula's strength, as Kendall's tau.
    flip : str or sequence of str
        Outcomes that are reversed in the copula.
    better : {"higher", "lower"} or sequence of these
        The favourable direction, or one per outcome.
    measure : {"log_odds", "log_rate", "log_hazard"} or sequence of these
        Binomial counts, Poisson counts in person-time, or participants with an event by the
        follow-up time; or one of these per outcome.
    time : float or (float, float)
        Each participant's follow-up, or the range from which each trial draws it uniformly.
        "log_odds" outcomes ignore it.
    """

    studies: int = 50
    treatments: Any = None
    outcomes: Any = None
    risks: Any = None
    size: Any = (50, 200)
    multi_arm: float = 0.0
    designs: Any = None
    sd: Any = 0.5
    between: Any = 0.5
    baseline_sd: float = 0.0
    copula: str = "gaussian"
    within: float = 0.3
    flip: Any = ()
    better: Any = "higher"
    measure: Any = "log_odds"
    time: Any = 1.0

    def __post_init__(self) -> None:
        vars(self).update(normalize_settings(vars(self)))

    @classmethod
    def liu(cls, correlation: float = 0.5, **changes: Any) -> Simulator:
        """Create the scenario of Liu, DeSantis and Chen (2018).

        Parameters
        ----------
        correlation : float
            Both Kendall's tau within an arm and the correlation between studies. The paper uses
            0.5 and 0.8. A negative value flips outcome 2 in the copula.
        **changes
            Other parameters of `Simulator`, which override the scenario's.
        """
        if not (isinstance(correlation, Real) and abs(correlation) <= _MAX_LIU_CORRELATION):
            raise SimulationError(
                t"The correlation must lie between −{_MAX_LIU_CORRELATION} and "
                t"{_MAX_LIU_CORRELATION}, not {correlation!r}."
            )
        settings: dict[str, Any] = {
            "risks": LIU_RISKS,
            "sd": 1.0,
            "between": correlation,
            "copula": "clayton",
            "within": abs(correlation),
            "flip": ("Outcome 2",) if correlation < 0 else (),
        }
        return cls(**(settings | changes))

    def replace(self, **changes: Any) -> Simulator:
        """Return a copy with some settings changed.

        Parameters
        ----------
        **changes
            Parameters of `Simulator` that keep the numbers of treatments and outcomes.
        """
        return dataclasses.replace(self, **changes)

    @property
    def theta(self) -> float:
        """The copula's own strength parameter."""
        return float(COPULAS[self.copula].theta(self.within))

    @property
    def effects(self) -> Floats:
        """The true log ratios against the first treatment, with shape (treatment, outcome)."""
        return np.asarray(self._linear_predictors - self._linear_predictors[0])

    @property
    def benefit_signs(self) -> Floats:
        """For each outcome, 1 if higher is better and −1 otherwise."""
        return np.array([1.0 if direction == "higher" else -1.0 for direction in self.better])

    @property
    def _margins(self) -> list[Margin]:
        return [MARGINS[str(MEASURES[measure].count_margin)] for measure in self.measure]

    @cached_property
    def _linear_predictors(self) -> Floats:
        """`risks` on the link scale, with shape (treatment, outcome)."""
        pairs = zip(self._margins, np.array(self.risks), strict=True)
        return np.transpose([margin.invert_mean(row, _UNIT_OBSERVATION) for margin, row in pairs])

    def truth(self) -> pd.DataFrame:
        """Return the true log ratio of every pair of treatments on every outcome."""
        effects, names = self.effects, self.treatments
        rows = [
            (outcome, names[second], names[first], effects[second, m] - effects[first, m])
            for m, outcome in enumerate(self.outcomes)
            for first, second in combinations(range(len(names)), 2)
        ]
        return pd.DataFrame(rows, columns=["outcome", "treatment", "comparator", "truth"])

    def frame(self, seed: Seed = 1) -> pd.DataFrame:
        """Draw one data set as a long table.

        Parameters
        ----------
        seed : int or str
            Determines the data.

        Returns
        -------
        DataFrame
            One row per arm and outcome, with `events`, `n`, any `exposure` or `time` that the
            measure needs, and the arm's true `risk`, in the units of `risks`.
        """
        rng = np.random.default_rng(derive_seed(seed, "network"))
        designs = self._draw_designs(rng)
        study = np.repeat(np.arange(self.studies), [len(design) for design in designs])
        treatment = np.concatenate(designs)
        arm_count, outcome_count = shape = len(study), len(self.outcomes)

        n = rng.integers(self.size[0], self.size[1], size=self.studies, endpoint=True)[study]
        arm_effects = rng.standard_normal(shape) @ np.linalg.cholesky(self.between).T
        baseline_shifts = rng.standard_normal((self.studies, outcome_count))[study]
        eta = (
            self._linear_predictors[treatment]
            + self.baseline_sd * baseline_shifts
            + arm_effects * np.array(self.sd) / math.sqrt(2)
        )
        u = COPULAS[self.copula].sample(self.theta, arm_count, outcome_count, rng)
        u = np.where([outcome in self.flip for outcome in self.outcomes], 1 - u, u)
        time = rng.uniform(self.time[0], self.time[1], self.studies)[study]

        events, risk = np.empty(shape, int), np.empty(shape)
        durations = {"exposure": n * time, "time": time}
        duration_columns: dict[str, Floats] = {}
        for m, (measure, margin) in enumerate(zip(self.measure, self._margins, strict=True)):
            fields = MEASURES[measure].fields
            observed = Observations(0.0, n if "n" in fields else 1.0)
            for name in durations.keys() & fields:
                observed = observed._replace(offset=np.log(durations[name]))
                duration_columns.setdefault(name, np.full(shape, np.nan))[:, m] = durations[name]
            events[:, m] = margin.compute_quantile(u[:, m], eta[:, m], observed)
            risk[:, m] = margin.compute_mean(eta[:, m], _UNIT_OBSERVATION)
        return pd.DataFrame(
            {
                "study": [f"Study {i + 1}" for i in study.repeat(outcome_count).tolist()],
                "treatment": [self.treatments[k] for k in treatment.repeat(outcome_count).tolist()],
                "outcome": self.outcomes * arm_count,
                "events": events.ravel(),
                "n": n.repeat(outcome_count),
                **{name: values.ravel() for name, values in duration_columns.items()},
                "risk": risk.ravel(),
            }
        )

    def network(self, seed: Seed = 1) -> Network:
        """Draw one complete network, which is marked as simulated and carries its `truth`.

        Parameters
        ----------
        seed : int or str
            Determines the data.
        """
        return self.build_network(self.frame(seed))

    def build_network(self, frame: pd.DataFrame, name: str = "Simulated trials") -> Network:
        """Convert a simulated table to a network that carries the simulator's truth.

        Parameters
        ----------
        frame : DataFrame
            The output of `frame`, possibly with rows removed or studies renamed.
        name : str
            The network's name.
        """
        return Network.from_frame(
            frame.drop(columns="risk"),
            reference=self.treatments[0],
            better=dict(zip(self.outcomes, self.better, strict=True)),
            name=name,
            simulated=True,
            truth={
                outcome: dict(zip(self.treatments, effects, strict=True))
                for outcome, effects in zip(self.outcomes, self.effects.T.tolist(), strict=True)
            },
        )

    def _draw_designs(self, rng: np.random.Generator) -> list[list[int]]:
        """Return the treatment indices of each study's arms."""
        treatment_count = len(self.treatments)
        templates = [
            [self.treatments.index(name) for name in design]
            for design in self.designs or combinations(self.treatments, 2)
        ]
        designs = [list(design) for design in islice(cycle(templates), self.studies)]
        for i in rng.permutation(self.studies)[: round(self.multi_arm * self.studies)]:
            if len(designs[i]) == 2:
                candidates = ((max(designs[i]) + step) % treatment_count for step in (1, 2))
                designs[i].append(next(k for k in candidates if k not in designs[i]))
        return designs
