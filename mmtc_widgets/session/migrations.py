"""Converts `.mmtc` documents of earlier format versions to the current one."""

import re
from typing import Any

VERSION = 4
"""Version 2 added exposure and follow-up time, their measures, the exact copula form, the
prior scale, drafts and each pin's seed. A reader of version 1 would drop or refuse them.

Version 3 added the marks on unreported results and arm sizes, which a reader of version 2 would
drop, and further model settings. All are optional, so version 2 needs no conversion.

Version 4 added a network's labels, which a reader of version 3 would drop. They are optional, so
an earlier file shows its names. The Explorer's views were also regrouped, and the reader's
notices are stored as they read on screen."""

# The panel that replaces each section of the Priors panel in the Explorer.
_VIEW_BY_PRIORS_SECTION = {"Between studies": "BetweenStudy", "Effects": "EffectPriors"}
# The Python options that notices of earlier versions name, and their wording since version 4.
_NOTICE_WORDINGS = {
    r"pass measure=\{[^{}]{0,4000}\}": "choose that under “Measure”",
    'pass measure="standardised"': "choose standardised differences under “Measure”",
    "role “keep”": "role “Study column”",
    r"which pairwise\(\) appends": "which netmeta appends",
}


def migrate_document(document: dict[str, Any]) -> dict[str, Any]:
    """Rewrite a parsed document, in place, so that it means the same in the current version.

    Parameters
    ----------
    document : dict
        The parsed JSON, with a valid "version". Damaged entries are left for the reader to report.

    Returns
    -------
    dict
        `document`.
    """
    pins = document.get("pins")
    for scenario in [document, *(pins if isinstance(pins, list) else [])]:
        if not isinstance(scenario, dict):
            continue
        if document["version"] == 1 and isinstance(scenario.get("model"), dict):
            network = scenario.get("network", document.get("network"))
            _add_version_1_defaults(scenario["model"], network)
        if document["version"] <= 3:
            _reword_notices(scenario.get("network"))
    if document["version"] <= 3 and isinstance(document.get("view"), dict):
        _convert_views(document["view"])
    document["version"] = VERSION
    return document


def _convert_views(view: dict[str, Any]) -> None:
    """Name the Explorer's open and hidden views where version 3 implied them."""
    if view.get("Explorer.results") == "Checks":
        view.setdefault("Explorer.Checks", "ModelFit")
    if view.get("Explorer.controls") == "Priors":
        section = str(view.get("Priors.part"))
        if section in _VIEW_BY_PRIORS_SECTION:
            view["Explorer.Priors"] = _VIEW_BY_PRIORS_SECTION[section]
        elif section == "Sweep":  # now only among the results, whose saved view takes precedence
            view["Explorer.last:What if?"] = "Sweep"
    hidden = view.get("Explorer.hidden")
    if isinstance(hidden, list) and "Heterogeneity" in hidden and "Priors" not in hidden:
        # The sweep belongs to the hidden topic, but was still offered under Priors.
        view["Explorer.hidden"] = [topic for topic in hidden if topic != "Heterogeneity"]
        view["Explorer.hidden_views"] = ["Heterogeneity", "Regression", "ExplainedHeterogeneity"]


def _reword_notices(network: object) -> None:
    notices = network.get("notices") if isinstance(network, dict) else None
    if isinstance(notices, list):
        for pattern, wording in _NOTICE_WORDINGS.items():
            notices[:] = [re.sub(pattern, wording, n) if isinstance(n, str) else n for n in notices]


def _add_version_1_defaults(model: dict[str, Any], network: object) -> None:
    """Write out the settings whose defaults have changed since version 1."""
    outcomes = network.get("outcomes") if isinstance(network, dict) else None
    for outcome in outcomes if isinstance(outcomes, list) else []:
        # Other measures have no unit, so their models remain equal to the presets.
        if isinstance(outcome, dict) and outcome.get("measure") in ("mean_difference", "contrast"):
            model.setdefault("prior_scale", "effects")
    has_form = model.get("likelihood", "copula") == "copula"
    if has_form and model.get("copula") != "independence" and model.get("form") is None:
        model["form"] = "midpoint"
