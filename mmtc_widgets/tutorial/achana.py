"""The values published by Achana et al. (2014, doi:10.1186/1471-2288-14-92), and ours."""

from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np
import pandas as pd

from mmtc_widgets.array_types import Floats
from mmtc_widgets.model.errors import validate_choice
from mmtc_widgets.tutorial.agreement import Figure
lazy from mmtc_widgets.results import Fit

# Each is the median, then the 95% interval. From Table 2; the odds ratios are from the text.
PUBLISHED_VALUES: dict[str, dict[tuple[str, ...], str]] = {
    "Model 1": {
        ("sigma", "medicines"): "0.26 0.03 1.02",
        ("sigma", "other_products"): "0.56 0.13 1.27",
        ("sigma", "pcc_number"): "1.16 0.57 1.93",
        ("OR", "E+FE+HSI", "pcc_number"): "39.35 2.37 732.30",
        ("OR", "FE", "other_products"): "0.37 0.00 15.10",
    },
    "Model 2a": {
        ("sigma", "medicines"): "0.58 0.33 1.18",
        ("sigma", "other_products"): "0.62 0.35 1.15",
        ("sigma", "pcc_number"): "0.94 0.53 1.99",
        ("rho", "medicines", "other_products"): "0.03 -0.73 0.76",
        ("rho", "medicines", "pcc_number"): "0.06 -0.80 0.81",
        ("rho", "other_products", "pcc_number"): "0.08 -0.81 0.83",
        ("OR", "E+FE+HSI", "pcc_number"): "23.55 1.39 456.80",
    },
    "Model 2b": {
        ("sigma", "medicines"): "0.27 0.01 1.08",
        ("sigma", "other_products"): "0.47 0.04 1.18",
        ("sigma", "pcc_number"): "1.18 0.57 1.93",
        ("rho", "medicines", "other_products"): "0.05 -1.00 1.00",
        ("rho", "medicines", "pcc_number"): "0.20 -1.00 1.00",
        ("rho", "other_products", "pcc_number"): "0.13 -0.97 0.98",
        ("OR", "E+FE+HSI", "pcc_number"): "20.37 0.72 706.00",
    },
    "Model 3": {
        ("sigma", "medicines"): "0.23 0.01 0.80",
        ("sigma", "other_products"): "0.31 0.01 0.81",
        ("sigma", "pcc_number"): "1.08 0.58 1.85",
        ("rho", "medicines", "other_products"): "0.45 -0.99 1.00",
        ("rho", "medicines", "pcc_number"): "0.50 -0.98 1.00",
        ("rho", "other_products", "pcc_number"): "0.60 -0.87 0.99",
        ("tau",): "0.10 0.01 0.53",
        ("OR", "E+FE+HSI", "pcc_number"): "4.20 1.59 13.16",
        ("OR", "FE", "other_products"): "1.81 0.63 5.37",
    },
    "Model 3, half-normal": {("tau",): "0.11 0.00 0.56"},
    "Model 3, gamma": {("tau",): "0.08 0.02 0.36"},
}
_LABELS = {"tau": "kappa"}  # in the tutorials, tau is only Kendall's
_QUANTILES = {"median": 0.5, "lower": 0.025, "upper": 0.975}


def figures(fits: Mapping[str, Fit], *, limits: bool = False) -> Iterator[Figure]:
    """Yield each published value beside ours.

    Parameters
    ----------
    fits : mapping of str to Fit
        Fits to the poison data, named as in `PUBLISHED_VALUES`.
    limits : bool
        Whether to compare the limits of the 95% intervals in place of the medians.
    """
    for model, fit in fits.items():
        validate_choice("model of the paper", model, PUBLISHED_VALUES)
        for (kind, *names), published in PUBLISHED_VALUES[model].items():
            label = f"{model}: {_LABELS.get(kind, kind)} {', '.join(names)}".strip()
            for (name, probability), paper in zip(
                _QUANTILES.items(), published.split(), strict=True
            ):
                if (name != "median") == limits:
                    yield Figure.from_draws(
                        f"{label}, {name}" if limits else label,
                        paper,
                        _get_parameter_draws(fit, kind, names),
                        partial(np.quantile, q=probability),
                        ratio=kind == "OR",
                    )


def table_2(fits: Mapping[str, Fit]) -> pd.DataFrame:
    """Tabulate the medians and 95% intervals of the SDs, correlations and `tau`, by Python name.

    Parameters
    ----------
    fits : mapping of str to Fit
        One column for each.
    """
    columns = {
        model: {
            f"{row.parameter!s} {row.outcome!s}".strip(): (
                f"{row.median:.2f} ({row.lower:.2f}, {row.upper:.2f})"
            )
            for row in fit.parameters().query("parameter in ('sigma', 'rho', 'tau')").itertuples()
        }
        for model, fit in fits.items()
    }
    return pd.DataFrame(columns).fillna("")


def _get_parameter_draws(fit: Fit, kind: str, names: list[str]) -> Floats:
    evidence = fit.posterior.evidence
    if kind == "OR":
        treatment, outcome = names
        indices = evidence.treatments.index(treatment), evidence.outcomes.index(outcome)
        return np.asarray(fit.posterior.draws("d")[:, *indices])
    by_outcome = np.moveaxis(fit.posterior.draws(kind), 0, -1)
    return np.asarray(by_outcome[tuple(map(evidence.outcomes.index, names))])
