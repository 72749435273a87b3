"""The forest plot of one comparison's studies."""

from typing import override

from mmtc_widgets.analysis.pairwise.comparisons import find_direct_pairs
from mmtc_widgets.analysis.pairwise.pairwise_table import build_study_effects_table
from mmtc_widgets.session import SessionSnapshot
from mmtc_widgets.tables import Result
from mmtc_widgets.widgets.name_options import list_outcome_options, list_treatment_options
from mmtc_widgets.widgets.result_panel import ResultPanel
from mmtc_widgets.widgets.ui import Ui


class StudyForest(ResultPanel):
    """One comparison's studies, with their pooled estimate and the network's."""

    identifier = "StudyForest"
    follows_covariates = True

    @override
    def compute_result(self, ui: Ui, live: SessionSnapshot) -> Result:
        posterior = live.posterior
        network = posterior.network
        reported = find_direct_pairs(posterior.evidence)
        default_comparator, default_treatment = (
            network.treatments[index] for index in next(iter(reported))
        )
        treatment = ui.select(
            "treatment",
            "Treatment",
            list_treatment_options(network),
            default_treatment,
            help="Choose a comparison here, or click its line in the network.",
        )
        others = list_treatment_options(network, excluded=treatment)
        help = "The treatment that it is compared with."
        comparator = ui.select("comparator", "Against", others, default_comparator, help=help)
        pair = tuple(sorted(map(network.treatments.index, (treatment, comparator))))
        with_studies = [network.outcomes[index] for index in reported.get(pair, [0])]
        outcomes = list_outcome_options(network)
        outcome = ui.select(
            "outcome", "Outcome", outcomes, with_studies[0], help="The outcome shown."
        )
        return build_study_effects_table(posterior, treatment, outcome, comparator)
