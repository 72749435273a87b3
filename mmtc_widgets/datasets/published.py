"""Networks from published reviews."""

from dataclasses import replace
from pathlib import Path
from typing import Unpack

import pandas as pd

from mmtc_widgets.datasets.downloads import fetch_dataset
from mmtc_widgets.network import Network
from mmtc_widgets.readers import ReadOptions, Source, inspect_data

_POISON_TREATMENT_LABELS = {
    "UC": "Usual care",
    "E": "Education",
    "E+FE": "Education + equipment",
    "E+FE+HSI": "Education + equipment + inspection",
    "E+FE+F": "Education + equipment + fitting",
    "E+HSI": "Education + inspection",
    "E+FE+HSI+F": "Education + equipment + inspection + fitting",
    "E+HV": "Education + home visit",
    "FE": "Equipment",
    # Components that no arm has alone.
    "HSI": "Inspection",
    "F": "Fitting",
    "HV": "Home visit",
}
_POISON_OUTCOME_LABELS = {
    "medicines": "Safe storage of medicines",
    "other_products": "Safe storage of other products",
    "pcc_number": "Poison centre number",
}
_LINDE_TREATMENT_LABELS = {
    "TCA": "Tri- and tetracyclics (TCA)",
    "SSRI": "Serotonin reuptake inhibitors (SSRI)",
    "SNRI": "Venlafaxine (SNRI)",
    "NRI": "Noradrenaline reuptake inhibitor (NRI)",
    "Low-dose SARI": "Low-dose trazodone (SARI)",
    "NaSSa": "Noradrenergic and serotonergic (NaSSA)",
    "rMAO-A": "Reversible MAO-A inhibitors",
    "Hypericum": "St John's wort",
}
_LINDE_OUTCOME_LABELS = {
    "response": "Response",
    "dropout": "Dropout for any reason",
    "dropout_ae": "Dropout for adverse events",
    "remission": "Remission",
    "adverse_event": "Any adverse event",
}
ALCOHOL_LABELS = {
    "treatments": {"Naltrexone+Acamprosate": "Naltrexone + acamprosate"},
    "outcomes": {
        "RH": "Return to heavy drinking",
        "RD": "Return to drinking",
        "DIS": "Discontinuation",
    },
}


def poison() -> Network:
    """Load the home-safety interventions against poisoning: 22 studies, 9 treatments, 3 outcomes.

    Table 1 of Achana et al. 2014, doi:10.1186/1471-2288-14-92. UC is usual care, E education, FE
    free or low-cost equipment, HSI a home safety inspection, F fitting and HV a home visit.
    """
    path = Path(__file__).with_name("poison.csv")
    # Text with a known separator needs neither detection library, which shortens the first paint.
    text = path.read_text(encoding="utf-8")
    network = _read_example(text, separator=",", reference="UC", better="higher")
    return network.with_name("Home safety").with_labels(
        treatments=_POISON_TREATMENT_LABELS, outcomes=_POISON_OUTCOME_LABELS
    )


def alcohol() -> Network:
    """Load the drugs for alcohol dependence: 41 trials, 4 treatments, 3 outcomes.

    Liu, DeSantis and Chen 2018, doi:10.1111/rssc.12220, downloaded from the R package netcopula.
    RH is return to heavy drinking, RD return to drinking and DIS discontinuation.
    """
    frame = pd.read_csv(fetch_dataset("alcohol"))
    names = ("Placebo", "Naltrexone", "Acamprosate", "Naltrexone+Acamprosate")
    frame["trt"] = frame["trt"].map(dict(enumerate(names, 1)))
    # DIS is the first outcome that the trials report, and the order enters the spherical prior.
    outcomes = {3: "DIS", 1: "RH", 2: "RD"}
    columns = {"study": "studyid", "treatment": "trt"}
    columns |= {f"events: {name}": f"y{m}" for m, name in outcomes.items()}
    columns |= {f"n: {name}": f"n{m}" for m, name in outcomes.items()}
    network = _read_example(frame[list(columns.values())], columns=columns, better="lower")
    return network.with_name("Alcohol dependence").with_labels(**ALCOHOL_LABELS)


def linde() -> Network:
    """Load the antidepressants in primary care: 66 trials, 9 treatments, 5 outcomes.

    Linde et al. 2015, doi:10.1370/afm.1687, downloaded from the R package metadat.
    """
    network = _read_example(fetch_dataset("linde"), reference="Placebo").remove_column("id")
    outcomes = {
        "resp": ("response", "higher"),
        "loss": ("dropout", "lower"),
        "loss.ae": ("dropout_ae", "lower"),
        "remi": ("remission", "higher"),
        "ae": ("adverse_event", "lower"),
    }
    network = network.select_outcomes(outcomes)
    for header, (name, better) in outcomes.items():
        network = network.rename_outcome(header, name).with_better({name: better})
    return network.with_name("Depression in primary care").with_labels(
        treatments=_LINDE_TREATMENT_LABELS, outcomes=_LINDE_OUTCOME_LABELS
    )


def smoking() -> Network:
    """Load the counselling to stop smoking: 24 trials, 4 treatments, 1 outcome.

    Hasselblad 1998, doi:10.1177/0272989X9801800110, downloaded from the R package metadat.
    """
    columns = {"study": "authors", "events: cessation": "xi", "ignore": ["id", "study"]}
    network = _read_example(fetch_dataset("smoking"), columns=columns, better="higher")
    for code, name in {
        "no_contact": "No intervention",
        "self_help": "Self-help",
        "ind_counseling": "Individual counselling",
        "grp_counseling": "Group counselling",
    }.items():
        network = network.rename_treatment(code, name)
    return network.with_name("Smoking cessation").with_labels(
        outcomes={"cessation": "Stopped smoking"}
    )


def bcg() -> Network:
    """Load the BCG vaccine against tuberculosis: 13 trials, 2 treatments, 1 outcome.

    Colditz et al. 1994, doi:10.1001/jama.1994.03510330076038, downloaded from the R package
    metadat. The study columns are `latitude` (degrees from the equator), `year` and `allocation`.
    """
    trials = pd.read_csv(fetch_dataset("bcg"), sep=r"\s+")
    arms = [
        pd.DataFrame(
            {
                "study": trials["author"] + " " + trials["year"].astype(str),
                "treatment": treatment,
                "outcome": "tuberculosis",
                "events": trials[cases],
                "n": trials[cases] + trials[non_cases],
                "latitude": trials["ablat"],
                "year": trials["year"],
                "allocation": trials["alloc"],
            }
        )
        for treatment, cases, non_cases in (
            ("Unvaccinated", "cpos", "cneg"),
            ("Vaccinated", "tpos", "tneg"),
        )
    ]
    frame = pd.concat(arms).sort_index(kind="stable").reset_index(drop=True)
    network = Network.from_frame(
        frame, reference="Unvaccinated", better="lower", name="BCG vaccine"
    )
    return network.with_labels(outcomes={"tuberculosis": "Tuberculosis"})


def _read_example(source: Source, **options: Unpack[ReadOptions]) -> Network:
    """Read a file whose interpretation is known to be right, so that it needs no notices."""
    result = inspect_data(source, **options)
    if result.network is None:
        raise result.build_error()
    return replace(result.network, reading_notices=())
