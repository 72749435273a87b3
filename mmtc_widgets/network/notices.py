"""Messages on the results that a network sets aside and the effects that it cannot estimate."""

from collections.abc import Iterator

import numpy as np

from mmtc_widgets.network.data import NetworkData
from mmtc_widgets.network.errors import quote_names
from mmtc_widgets.network.evidence import Evidence
from mmtc_widgets.network.graph import label_components
from mmtc_widgets.network.messages import Message
from mmtc_widgets.network.study import FIELD_WORDINGS


def collect_notices(network: NetworkData, evidence: Evidence) -> tuple[str, ...]:
    """Return the reader's notices, followed by those on the present data.

    Parameters
    ----------
    network : NetworkData
        The network to describe.
    evidence : Evidence
        Its uncorrected evidence.
    """
    return (
        *network.reading_notices,
        *(problem.description for problem in evidence.pooling_problems),
        *_describe_unused_results(network),
        *_describe_unused_follow_up(network),
        *_describe_inestimable_effects(network, evidence),
    )


def _describe_unused_results(network: NetworkData) -> Iterator[str]:
    single_arm_studies: dict[str, list[str]] = {}
    for study in network.records:
        for outcome, results in study.results_by_outcome.items():
            if len(results) == 1:
                single_arm_studies.setdefault(outcome, []).append(study.name)
    if empty := [study.name for study in network.records if not study.results]:
        has_sizes = any(network.study(name).sizes for name in empty)
        use = " Only a selection model uses their arm sizes." * has_sizes
        yield f"Set aside: there are no results for {quote_names(empty)}.{use}"
    for outcome, studies in single_arm_studies.items():
        label = network.labels.format_outcome(outcome)
        yield f"Set aside: only one arm reports “{label}” in {quote_names(studies)}."


def _describe_unused_follow_up(network: NetworkData) -> Iterator[str]:
    measures = network.measures
    unused = dict.fromkeys(
        (result.outcome, field)
        for study in network.records
        for result in study.results
        if result.events is not None and measures[result.outcome] == "log_odds"
        for field, value in (("exposure", result.exposure), ("time", result.time))
        if value is not None
    )
    for outcome, field in unused:
        yield Message(
            t"On “{network.labels.format_outcome(outcome)}”, {FIELD_WORDINGS[field]} is not used, "
            t"because the measure is the log odds ratio."
        )


def _describe_inestimable_effects(network: NetworkData, evidence: Evidence) -> Iterator[str]:
    if not evidence.studies:
        if network.records:
            yield "Nothing is estimable: no result of two or more arms is switched on."
        return
    labels = network.labels
    reference = labels.format_treatment(network.reference)
    if not (evidence.treatment == 0).any():
        state = "is switched off" if network.reference in network.off_treatments else "has no data"
        yield (
            f"The reference, “{reference}”, {state}, so no effect against it is "
            "estimable. Choose another reference to compare the rest."
        )
        return
    is_on = np.array([name not in network.off_treatments for name in evidence.treatments])
    is_disconnected = (label_components(evidence) != 0) & is_on[:, None]
    for index, outcome in enumerate(map(labels.format_outcome, evidence.outcomes)):
        events, n = (values[evidence.outcome == index] for values in (evidence.events, evidence.n))
        if not len(events):
            yield f"Nothing is estimable on “{outcome}”: no study that is switched on reports it."
            continue
        if names := [evidence.treatments[k] for k in np.flatnonzero(is_disconnected[:, index])]:
            quoted = quote_names(map(labels.format_treatment, names))
            yield f"On “{outcome}”, no studies link {quoted} to “{reference}”."
        if not events.any() or (events == n).all():
            who = "everyone" if events.any() else "nobody"
            yield f"On “{outcome}”, {who} had the event, so the data cannot compare treatments."
