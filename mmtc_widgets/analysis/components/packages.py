"""The effect of any package of components, whether or not a study tried it."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from mmtc_widgets.analysis.summary import get_name_index, summarize_draws
from mmtc_widgets.network.labels import COMPONENT_SEPARATOR, split_components
from mmtc_widgets.network.messages import Message, Wording
lazy from mmtc_widgets.inference.posterior import Posterior

type Package = tuple[str, ...]
"""Active components in alphabetical order. The inactive component alone has none."""


def require_components(posterior: Posterior) -> None:
    """Raise `ValueError` unless the fit is of additive components.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    """
    if posterior.model.effects != "additive":
        remedy = Wording("Fit Model(effects='additive')", "Choose “Per component” under Design")
        raise ValueError(
            Message(
                t"This model has no components. {remedy}, which splits the treatments' names at "
                t"“+”."
            )
        )


def get_component_comparator(posterior: Posterior) -> str:
    """Return the package to which components are added: the inactive one, else the reference.

    Parameters
    ----------
    posterior : Posterior
        A fit of additive components.
    """
    return posterior.design.inactive_component or posterior.evidence.treatments[0]


def add_to_comparator(posterior: Posterior, package: str) -> str:
    """Return the name of `get_component_comparator` with a package added to it.

    Parameters
    ----------
    posterior : Posterior
        A fit of additive components.
    package : str
        A component, or several joined by "+".
    """
    if posterior.design.inactive_component:
        return package
    return COMPONENT_SEPARATOR.join([get_component_comparator(posterior), package])


def parse_package(posterior: Posterior, name: object) -> Package:
    """Return the components that a name such as "E+FE" holds.

    Parameters
    ----------
    posterior : Posterior
        A fit of additive components.
    name : str
        Components joined by "+" in any order, or the reference.
    """
    if not isinstance(name, str) or not name.replace(COMPONENT_SEPARATOR, "").strip():
        raise ValueError(f"A package is a name such as 'A+B', not {name!r}.")
    design = posterior.design
    parts = [part for part in split_components(name) if part != design.inactive_component]
    for part in parts:
        get_name_index(part, design.components, "component")
    return tuple(sorted(parts))


def compute_package_effects(
    posterior: Posterior, packages: Iterable[str], comparator: str, level: float
) -> pd.DataFrame:
    """Summarise each package's effect against a comparator, on the log scale.

    Parameters
    ----------
    posterior : Posterior
        A fit of additive components.
    packages : iterable of str
        Names as `parse_package` takes them.
    comparator : str
        A package, or the reference.
    level : float
        The intervals' probability.

    Returns
    -------
    DataFrame
        A row per outcome and package, with NaN unless `estimable`. `studies` counts those with an
        arm of exactly that package on that outcome.
    """
    evidence, design = posterior.evidence, posterior.design
    parsed = {name: parse_package(posterior, name) for name in packages}
    if not parsed:
        raise ValueError("Name at least one package, such as 'A+B'.")
    contrasts = np.array(
        [
            design.build_package_contrast(package, posterior.covariate_values)
            for package in (parse_package(posterior, comparator), *parsed.values())
        ]
    )
    estimate = posterior.estimate_contrasts(contrasts[1:] - contrasts[0])
    tried = [parse_package(posterior, name) for name in evidence.treatments]
    arm_counts = np.zeros((len(tried), len(evidence.outcomes)), int)
    np.add.at(arm_counts, (evidence.treatment, evidence.outcome), 1)
    is_same = np.array([[package == each for each in tried] for package in parsed.values()])
    return pd.DataFrame(
        {
            "outcome": [name for name in evidence.outcomes for _ in parsed],
            "treatment": list(parsed) * len(evidence.outcomes),
            "comparator": comparator,
            "studies": (is_same @ arm_counts).T.ravel(),
            "estimable": estimate.is_estimable.T.ravel(),
            **{
                name: np.where(estimate.is_estimable, values, np.nan).T.ravel()
                for name, values in summarize_draws(estimate.draws, level).items()
            },
            "unbounded": estimate.is_unbounded.T.ravel(),
        }
    )
