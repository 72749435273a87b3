"""The edits of what a network records about results that were not reported."""

from collections.abc import Mapping
from dataclasses import replace

from mmtc_widgets.network.data import NetworkData
from mmtc_widgets.network.edits import Changes, Names, replace_study
from mmtc_widgets.network.errors import DataError
from mmtc_widgets.network.study import ArmSize
from mmtc_widgets.network.validation import validate_name, validate_names

MARKS = ("suspect", "unmeasured")


def mark_unreported(network: NetworkData, mark: str, studies: Names, outcomes: Names) -> Changes:
    """Implement `Network.mark_unreported`.

    Parameters
    ----------
    network : NetworkData
        The network to edit.
    mark, studies, outcomes
        The method's arguments, in order.
    """
    validate_name("mark", mark, MARKS)
    named_studies = set(validate_names("study", studies, network.study_indices))
    named_outcomes = set(validate_names("outcome", outcomes, network.outcomes))
    selected = set(network.outcomes) if outcomes is None else named_outcomes
    records = []
    for study in network.records:
        unmeasured = set(study.unmeasured)
        if studies is None or study.name in named_studies:
            reported = {
                outcome
                for outcome, results in study.results_by_outcome.items()
                if len(results) > 1 and (study.name, outcome) not in network.off_results
            }
            if named_studies and (conflicts := reported & named_outcomes):
                raise DataError(
                    t"Study “{study.name}” reports “{min(conflicts):outcome}”, so that result "
                    t"cannot be marked as {mark}. Switch it off or delete it first."
                )
            unmeasured -= selected
            if mark == "unmeasured":
                unmeasured |= selected - reported
        marks = tuple(sorted(unmeasured))
        records.append(study if marks == study.unmeasured else replace(study, unmeasured=marks))
    return {"records": tuple(records)}


def set_arm_sizes(
    network: NetworkData, name: str, sizes: Mapping[str, float | None], field: str
) -> Changes:
    """Implement `Network.set_arm_sizes`.

    Parameters
    ----------
    network : NetworkData
        The network to edit.
    name, sizes, field
        The method's arguments, in order.
    """
    study = network.study(name)
    validate_name("field", field, ArmSize._fields[1:])
    if not isinstance(sizes, Mapping):
        raise DataError(f"Give the sizes of study “{name}” by arm, as in {{'Placebo': 50}}.")
    by_arm = {size.treatment: size for size in study.sizes}
    for arm, value in sizes.items():
        validate_name(f"arm of study “{name}” called", arm, study.arms)
        by_arm[arm] = by_arm.get(arm, ArmSize(arm)).with_value(field, value)
    return replace_study(network, replace(study, sizes=tuple(by_arm.values())))
