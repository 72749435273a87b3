"""Residual deviance, pD, DIC and Liu's conditional predictive ordinate (CPO)."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np
import pandas as pd
lazy from scipy import special

from mmtc_widgets.analysis.linearization import compute_plugin_eta
from mmtc_widgets.array_types import Floats, Indices
from mmtc_widgets.model.margins import FORM_OFFSETS, build_margins
from mmtc_widgets.network.evidence import Evidence
from mmtc_widgets.network.messages import Message, Wording
lazy from mmtc_widgets.inference.posterior import Posterior

_SIGNATURE_DIGITS = 9  # significant digits to which two data sets must agree
_MAX_DRAWS_PER_ESS = (
    10  # of the fit's target. A refined fit has many more, which would cost seconds
)


def _compute_study_log_likelihood(posterior: Posterior, eta: Floats | None = None) -> Floats:
    """Sum the arms' log likelihoods, copula included, to shape (draw, study)."""
    first_rows = np.flatnonzero(np.diff(posterior.evidence.study, prepend=-1))
    return np.add.reduceat(posterior.compute_log_likelihood(eta), posterior.arm[first_rows], axis=1)


def compute_study_deviance(posterior: Posterior) -> pd.DataFrame:
    """Compute each study's contribution to the deviance.

    Parameters
    ----------
    posterior : Posterior
        The fit.

    Returns
    -------
    DataFrame
        `study`, its number of data `points`, the mean `residual_deviance`, `pd` and the mean total
        `deviance`. Under a copula the residual deviance is that of the margins, while `pd` and
        `deviance` include the copula.
    """
    posterior = posterior.thin_draws(_MAX_DRAWS_PER_ESS * posterior.target_ess)
    evidence = posterior.evidence
    eta, point_counts = _profile_pseudo_baselines(posterior)
    deviance = -2 * _compute_study_log_likelihood(posterior, eta).mean(axis=0)
    if posterior.model.likelihood == "normal":
        # The multivariate normal has a saturated model, so the correlations count.
        saturated = _compute_study_log_likelihood(posterior, np.broadcast_to(evidence.y, eta.shape))
        residual_deviance = deviance + 2 * saturated.mean(axis=0)
    else:
        row_deviance = build_margins(evidence, posterior.model).compute_deviance(eta)
        residual_deviance = np.bincount(evidence.study, row_deviance.mean(axis=0))
    plugin_eta = compute_plugin_eta(posterior, eta)
    return pd.DataFrame(
        {
            "study": list(evidence.studies),
            "points": point_counts,
            "residual_deviance": residual_deviance,
            "pd": deviance + 2 * _compute_study_log_likelihood(posterior, plugin_eta[None])[0],
            "deviance": deviance,
        }
    )


def compute_row_deviance(posterior: Posterior) -> Floats:
    """Compute each arm's mean residual deviance on each outcome alone, of shape (row,).

    Parameters
    ----------
    posterior : Posterior
        The fit.
    """
    eta, _ = _profile_pseudo_baselines(posterior)
    margins = build_margins(posterior.evidence, posterior.model)
    return np.asarray(margins.compute_deviance(eta).mean(axis=0))


def _profile_pseudo_baselines(posterior: Posterior) -> tuple[Floats, Indices]:
    """Return the draws of eta with pseudo-baselines profiled out, and the points per study.

    Contrasts are fitted as pseudo-arms, whose common level is neither data nor a parameter.
    """
    evidence = posterior.evidence
    eta, point_counts = posterior.draws("eta").astype(float), np.bincount(evidence.study)
    group = evidence.study * len(evidence.outcomes) + evidence.outcome
    for label in np.unique(group[evidence.is_contrast]):
        rows = np.flatnonzero(group == label)
        residual = evidence.y[rows] - eta[:, rows]
        eta[:, rows] += np.average(residual, 1, 1 / evidence.variance[rows], keepdims=True)
        point_counts[evidence.study[rows[0]]] -= 1
    return eta, point_counts


def has_copula_term(posterior: Posterior) -> bool:
    """Return whether a copula joins several reported outcomes, leaving no saturated model.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    """
    return posterior.model.likelihood == "copula" and len(np.unique(posterior.evidence.outcome)) > 1


def compute_dic(posterior: Posterior, study_deviance: pd.DataFrame) -> pd.Series[float]:
    """Sum the studies' deviances, and add `dic` and `dic_total`.

    `dic_total` is the total deviance plus pD, as Liu reports it. `dic` is the residual deviance
    plus pD, unless a copula joins several outcomes: then it is `dic_total`.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    study_deviance : DataFrame
        Its `compute_study_deviance`.
    """
    sums = study_deviance[["residual_deviance", "pd", "points", "deviance"]].sum(skipna=False)
    sums["dic_total"] = sums["deviance"] + sums["pd"]
    residual_dic = sums["residual_deviance"] + sums["pd"]
    sums["dic"] = sums["dic_total"] if has_copula_term(posterior) else residual_dic
    return sums[["residual_deviance", "pd", "dic", "points", "deviance", "dic_total"]]


def compute_cpo(posterior: Posterior) -> pd.DataFrame:
    """Compute Liu's CPO: the harmonic mean of each study's conditional likelihood.

    Parameters
    ----------
    posterior : Posterior
        The fit.

    Returns
    -------
    DataFrame
        `study`, `minus_log_cpo`, and the `largest_weight` that one draw has in that mean.
    """
    posterior.require_no_selection("CPO", "it scores only the reported results")
    log_inverse = -_compute_study_log_likelihood(posterior)
    log_total = special.logsumexp(log_inverse, axis=0)
    return pd.DataFrame(
        {
            "study": list(posterior.evidence.studies),
            "minus_log_cpo": log_total - np.log(len(log_inverse)),
            "largest_weight": np.exp(log_inverse.max(axis=0) - log_total),
        }
    )


def find_incomparability_reason(first: Posterior, second: Posterior) -> str | None:
    """Return why DIC cannot compare two fits, or None if it can.

    Parameters
    ----------
    first, second : Posterior
        The fits.
    """
    if first.model.selection != second.model.selection:
        return "their selection models differ, and DIC scores only the reported results"
    kinds = [_get_likelihood_kind(first), _get_likelihood_kind(second)]
    if kinds[0] != kinds[1] and "normal" in kinds:
        return (
            f"one has the {kinds[0]} likelihood and the other the {kinds[1]}, "
            "and a density of estimates is not a probability of counts"
        )
    forms = {fit.model.form for fit in (first, second) if has_copula_term(fit)}
    # Only the exact form is a probability of the counts, as the independent margins are.
    if kinds[0] != kinds[1] and not forms.isdisjoint(FORM_OFFSETS):
        other = Wording("copula='independence'", "the independence copula")
        return Message(
            t"only one uses an approximate form of the copula likelihood. To see whether that "
            t"copula helps, compare it with {other}"
        )
    if len(forms - {None}) > 1:
        return "they use different forms of the copula likelihood"
    if _get_data_signature(first.evidence) == _get_data_signature(second.evidence):
        return None
    if _get_data_signature(first.network.evidence()) == _get_data_signature(
        second.network.evidence()
    ):
        return "only one has continuity-corrected counts, so their data differ"
    return "they were fitted to different data"


def _get_likelihood_kind(posterior: Posterior) -> str:
    """Return the model's likelihood. A copula over one outcome is that of its margins."""
    likelihood = posterior.model.likelihood
    return "binomial" if likelihood == "copula" and not has_copula_term(posterior) else likelihood


def _get_data_signature(evidence: Evidence) -> list[tuple[float, ...]]:
    """Return the data without labels: renaming or merging treatments changes only the model."""
    values = np.nan_to_num([evidence.events, evidence.n, evidence.y, evidence.variance]).T
    return sorted(
        tuple(float(f"{value:.{_SIGNATURE_DIGITS}g}") for value in row) for row in values.tolist()
    )


def compare_dic(posteriors: Mapping[str, Posterior]) -> pd.DataFrame:
    """Compute each fit's DIC, best first.

    Parameters
    ----------
    posteriors : mapping of str to Posterior
        Two or more comparable fits, by name.

    Returns
    -------
    DataFrame
        `model`, the entries of `compute_dic`, and the `difference` from the best `dic_total`. The
        residual deviance would omit a term that depends on the within-study correlations.
    """
    if len(posteriors) < 2:
        raise ValueError(f"A comparison needs at least two fits, not {len(posteriors)}.")
    for first, second in combinations(posteriors, 2):
        if reason := find_incomparability_reason(posteriors[first], posteriors[second]):
            raise ValueError(Message(t"DIC cannot compare {first} with {second}: {reason}."))
    table = pd.DataFrame(
        [compute_dic(each, compute_study_deviance(each)) for each in posteriors.values()]
    )
    table.insert(0, "model", list(posteriors))
    table["points"] = table["points"].astype(int)
    table["difference"] = table["dic_total"] - table["dic_total"].min()
    return table.sort_values("difference", ignore_index=True)
