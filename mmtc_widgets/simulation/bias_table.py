"""One network fitted before and after a mechanism hides some of its results."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import pandas as pd

from mmtc_widgets.analysis.arguments import validate_network
from mmtc_widgets.analysis.effects.relative import compute_effects, describe_unbounded_effects
from mmtc_widgets.analysis.effects.relative_table import build_effects_layout
from mmtc_widgets.analysis.summary import DEFAULT_LEVEL, get_name_index
from mmtc_widgets.model import Model, resolve_model
from mmtc_widgets.model.selection.mechanisms import Mechanism
from mmtc_widgets.model.selection.setting import Selection, describe_selection, normalize_selection
from mmtc_widgets.network import Network
from mmtc_widgets.network.messages import Message
from mmtc_widgets.simulation.bias_chart import (
    COMPLETE_DATA_LABEL,
    FIT_NAMES,
    SELECTION_LABEL,
    build_bias_chart,
)
from mmtc_widgets.simulation.plan import KNOWN
from mmtc_widgets.tables import (
    Call,
    Column,
    Provenance,
    Result,
    add_effect_scale,
    create_result,
    get_provenance,
)
from mmtc_widgets.tables.covariate_notes import describe_covariates
lazy from mmtc_widgets.inference import Posterior, sample_posterior

_EFFECT_KEYS = ["outcome", "treatment", "comparator"]
_DESIGN_SETTINGS = ("effects", "covariates", "slopes", "slope_sd")


def hide_and_fit(
    network: Network,
    mechanism: Mechanism | str,
    model: Model | str | None = None,
    *,
    selection: Selection | str | None = None,
    comparator: str | None = None,
    seed: int = 0,
) -> Result:
    """Fit the complete data, and fit a univariate and a joint model after hiding results.

    Parameters
    ----------
    network : Network
        The complete data.
    mechanism : Mechanism or str
        What is hidden. A kind, such as "mar", takes its default settings.
    model : Model or str, optional
        The joint model. If it is univariate, it is compared with `default`.
    selection : str, Mechanism, ReportingRatio or float, optional
        Also fit the joint model with a selection model, for which the hidden results are the
        suspect ones. "known" gives it `mechanism`; other values are as for `Model`. By default,
        the `selection` of `model`, which the other fits never use.
    comparator : str, optional
        The treatment that the others are compared with; by default the reference.
    seed : int
        The sampler's seed.

    Returns
    -------
    Result
        The columns of `Fit.effects()` for each `fit`, on the log scale; `to_ratios()` converts
        them. `truth` is a simulated network's true effect, or else the complete-data median.
    """
    validate_network(network)
    if comparator is not None:
        get_name_index(comparator, network.treatments, "treatment")
    mechanism, model = Mechanism.from_spec(mechanism), resolve_model(model, network)
    requests = build_fit_requests(network, mechanism, model, selection)
    fits = {each: sample_posterior(*each, seed=seed) for each in dict.fromkeys(requests.values())}
    posteriors = {name: fits[request] for name, request in requests.items()}
    return build_bias_table(
        network, mechanism, model, posteriors, comparator, seed, selection=selection
    )


def build_fit_requests(
    complete: Network, mechanism: Mechanism, model: Model, selection: Selection | str | None = None
) -> dict[str, tuple[Network, Model]]:
    """Return the network and the model of each of `FIT_NAMES` that is fitted.

    Parameters
    ----------
    complete : Network
        The data before hiding.
    mechanism, selection
        As for `hide_and_fit`.
    model : Model
        The joint model. If it is univariate, `default` replaces it in the joint fits.
    """
    observed, assumed = mechanism.apply(complete), _resolve_assumption(mechanism, model, selection)
    model = model.replace(selection=None)
    joint = model
    if _needs_default_model(complete, model):
        design = (
            {}
            if model.has_basic_design
            else {name: getattr(model, name) for name in _DESIGN_SETTINGS}
        )
        joint = resolve_model(Model(**design), complete)
    requests = [(complete, joint), (observed, model.univariate()), (observed, joint)]
    if assumed is not None:
        # The complete data stand for everything that was measured.
        marked = complete.mark_unreported("unmeasured").hide_results(mechanism.hidden(complete))
        requests.append((marked, joint.replace(selection=assumed)))
    return dict(zip(FIT_NAMES, requests, strict=False))


def build_bias_table(
    network: Network,
    mechanism: Mechanism,
    model: Model,
    posteriors: Mapping[str, Posterior],
    comparator: str | None,
    seed: int,
    pending_states: Sequence[str] = (),
    selection: Selection | str | None = None,
) -> Result:
    """Build the result of `hide_and_fit` from fits that may still be running.

    Parameters
    ----------
    network, mechanism, model, comparator, seed, selection
        As for `hide_and_fit`.
    posteriors : mapping of str to Posterior
        One or more of the fits of `build_fit_requests`, by name.
    pending_states : sequence of str
        A phrase such as "univariate: sampling" for each fit that has not finished.
    """
    # Hiding changes the covariates' means, so every fit is read at the first one's.
    first = next(iter(posteriors.values()))
    posteriors = {
        name: fit.at_covariates(first.covariate_values) for name, fit in posteriors.items()
    }
    tables = {name: compute_effects(fit, comparator) for name, fit in posteriors.items()}
    frame = pd.concat(tables, names=["fit", "row"]).reset_index("fit")
    frame = frame.merge(_tabulate_true_effects(frame, network), how="left", on=_EFFECT_KEYS)
    hidden_outcomes = {outcome for _, outcome in mechanism.hidden(network)}
    provenance = set(get_provenance(*posteriors.values()))
    if hidden_outcomes:
        provenance.add(Provenance.HIDDEN)
    if pending_states:
        provenance.add(Provenance.UNFINISHED)
        notes = [f"Not final ({'; '.join(pending_states)})."]
    else:
        notes = [
            _describe_bias(tables, hidden_outcomes),
            *describe_unbounded_effects(
                frame[frame["unbounded"]].drop_duplicates(_EFFECT_KEYS), network.labels
            ),
            *_collect_fit_warnings(posteriors),
        ]
    if _needs_default_model(network, model):
        notes.append("Your model is univariate, so the multivariate fits use the default one.")
    missing_fits = [name for name in FIT_NAMES if name not in posteriors]
    if (assumed := _resolve_assumption(mechanism, model, selection)) is None:
        missing_fits.remove(SELECTION_LABEL)
    elif hidden_outcomes:
        notes.insert(1, f"The selection model assumes that {describe_selection(assumed)}.")
    return create_result(
        add_effect_scale(frame, network),
        title="Bias from hidden results",
        layout=[
            *build_effects_layout(DEFAULT_LEVEL, Column("fit")),
            Column("truth", "Truth" if network.truth else "Complete data"),
        ],
        call=Call.to_function(
            "hide_and_fit",
            network,
            mechanism,
            model,
            selection=selection,
            comparator=comparator,
            seed=seed,
        ),
        notes=[*notes, *describe_covariates(first)],
        provenance=provenance,
        effect_columns=("lower", "median", "upper", "truth"),
        log_only_columns=("mean", "sd"),
        chart=partial(build_bias_chart, network=network, missing_fits=missing_fits),
    )


def _resolve_assumption(mechanism: Mechanism, model: Model, selection: Any) -> Any:
    """Return the `Model.selection` of the selection fit, or None if there is no such fit."""
    if selection is None:
        return model.selection
    return normalize_selection(mechanism if selection == KNOWN else selection)


def _needs_default_model(network: Network, model: Model) -> bool:
    return model == model.univariate() and len(network.outcomes) > 1


def _tabulate_true_effects(frame: pd.DataFrame, network: Network) -> pd.DataFrame:
    """Return the true effects that are known, or for real data the complete-data medians."""
    truth = network.truth
    if not truth:
        complete = frame[frame["fit"] == COMPLETE_DATA_LABEL]
        return complete[_EFFECT_KEYS].assign(truth=complete["median"])
    effects = frame[_EFFECT_KEYS].drop_duplicates()
    values = [
        truth[outcome][treatment] - truth[outcome][comparator]
        if {treatment, comparator} <= truth.get(outcome, {}).keys()
        else float("nan")
        for outcome, treatment, comparator in effects.itertuples(index=False)
    ]
    return effects.assign(truth=values)


def _collect_fit_warnings(posteriors: Mapping[str, Posterior]) -> list[str]:
    """Return each distinct warning, prefixed by the fits that give it."""
    names_by_warning: dict[str, list[str]] = {}
    for name, posterior in posteriors.items():
        diagnostics = posterior.diagnostics
        for warning in [*[diagnostics.message] * (not diagnostics.converged), *diagnostics.notes]:
            names_by_warning.setdefault(warning, []).append(name)
    return [
        Message(t"{', '.join(names).capitalize()}: {text}")
        for text, names in names_by_warning.items()
    ]


def _describe_bias(tables: Mapping[str, pd.DataFrame], hidden_outcomes: set[str]) -> str:
    """Describe how far each model's estimates lie from the complete-data fit."""
    if not hidden_outcomes:
        return "Nothing is hidden."
    complete, univariate, multivariate = (tables[name] for name in FIT_NAMES[:-1])
    is_affected = complete["outcome"].isin(hidden_outcomes) & complete["median"].notna()
    is_lost = is_affected & (univariate["median"].isna() | multivariate["median"].isna())
    is_compared = is_affected & ~is_lost & ~(complete["unbounded"] | univariate["unbounded"])
    sentences = []
    if is_compared.any():
        distances = {
            name: ((table["median"] - complete["median"]).abs() / complete["sd"])[
                is_compared
            ].mean()
            for name, table in tables.items()
        }
        sentences.append(
            "Where results are hidden, univariate estimates lie on average "
            f"{distances['univariate']:.1f} posterior SDs from the complete-data fit, and "
            f"multivariate ones {distances['multivariate']:.1f}."
        )
        if SELECTION_LABEL in distances:
            sentences.append(f"The selection model's lie {distances[SELECTION_LABEL]:.1f} away.")
    if is_lost.any():
        sentences.append(
            f"Hiding leaves {is_lost.sum()} of {is_affected.sum()} effects not estimable."
        )
    return " ".join(sentences)
