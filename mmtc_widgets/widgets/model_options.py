"""The options of the model's controls, with a line of help for each."""

from typing import NamedTuple

from mmtc_widgets.model import PerOutcome, PerPair, priors
from mmtc_widgets.model.priors import LKJ, Beta, Fixed, InverseWishart, Prior, Spherical, Uniform

PRESET_HELP = {
    "default": "Each outcome's own likelihood, joined by a Gaussian copula, with mild priors.",
    "achana-1": "Each outcome on its own, with the binomial likelihood.",
    "achana-2a": "Outcomes together, with an inverse-Wishart prior on the heterogeneity.",
    "achana-2b": "Outcomes together, with separate priors on the SDs and the correlations.",
    "achana-3": "As Achana 2b, and a treatment's effects are alike across outcomes, to fill gaps.",
    "liu-umtc": "Each outcome on its own, as Liu fits it.",
    "liu-mmtc": "Counts joined by a Clayton copula, with unstructured heterogeneity.",
}
# What the Undo button calls each setting.
SETTING_NAMES = {
    "likelihood": "the likelihood",
    "corrected": "the continuity correction",
    "within": "the within-study correlation",
    "within_per_arm": "whether each arm has its own correlations",
    "form": "the copula's form",
    "strength": "the copula's strength",
    "strength_per_study": "whether each study has its own strength",
    "flip": "the flipped outcomes",
    "heterogeneity": "the heterogeneity",
    "sd": "the between-study SD",
    "between": "the between-study correlation",
    "effects": "the prior on effects",
    "effect_sd": "the prior SD of effects",
    "baseline_sd": "the prior SD of baselines",
    "tau": "the SD across outcomes",
    "covariates": "the covariates",
    "slopes": "the slopes",
    "slope_sd": "the SD of the slopes",
}
LIKELIHOOD_HELP = {
    "binomial": "The results as they are, with a study's outcomes treated as unrelated.",
    "normal": "Each arm's estimate is taken as normal, and its outcomes as correlated.",
    "copula": "The results as they are, tied together by a copula: a shape of dependence.",
}
FORM_LABELS = {"exact": "Exact", "midpoint": "Mid-point", "liu": "Liu's"}
FORM_HELP = {
    "exact": "The copula's own probability of the counts. It holds for rare events too.",
    "midpoint": "An approximation that is close for large counts, but biased for rare events.",
    "liu": "The paper's approximation. It is further from exact than the mid-point.",
}
HETEROGENEITY_HELP = {
    "none": "Every study estimates the very same effect: a fixed-effect model.",
    "independent": "True effects vary between studies, separately on each outcome.",
    "homogeneous": "True effects vary together across outcomes, alike in every comparison.",
    "unstructured": "Every comparison and outcome has its own SD and its own correlations.",
}
EFFECTS_HELP = {
    "vague": "Each effect against the reference has its own wide prior.",
    "symmetric": "A wide prior that does not depend on which treatment is the reference.",
    "exchangeable": "A treatment's effects are alike across outcomes, so gaps can be predicted.",
}
PRIOR_LABELS: dict[type[Prior], str] = {
    Fixed: "Fixed",
    Uniform: "Uniform",
    Beta: "Beta",
    priors.HalfNormal: "Half-normal",
    priors.LogNormal: "Log-normal",
    priors.GammaPrecision: "Gamma on the precision",
    priors.Turner: "Turner's (odds ratios)",
    priors.Rhodes: "Rhodes's (standardised differences)",
    PerOutcome: "One per outcome",
    LKJ: "Estimated (LKJ)",
    Spherical: "Estimated (spherical)",
    InverseWishart: "Inverse-Wishart",
    PerPair: "One per pair of outcomes",
}
SD_PRIORS = (
    Uniform(0, 2),
    priors.HalfNormal(1),
    priors.LogNormal(),
    priors.GammaPrecision(),
    Fixed(0.5),
)
EMPIRICAL_PRIORS = (priors.Turner(), priors.Rhodes())


class SliderSpec(NamedTuple):
    """A slider's label, range, step and line of help."""

    label: str
    low: float
    high: float
    step: float
    help: str


SD_SLIDERS = {
    "value": SliderSpec("value", 0.05, 3, 0.05, "Taken as known. On log odds, 0.5 is a lot."),
    "high": SliderSpec(
        "at most", 0.1, 5, 0.1, "Any value from the lower bound to this is as likely."
    ),
    "scale": SliderSpec("scale", 0.1, 10, 0.1, "Two thirds of the prior lies below this value."),
    "mu": SliderSpec("log median", -4, 1, 0.1, "The logarithm of the prior's median."),
    "sigma": SliderSpec("log spread", 0.1, 2, 0.1, "The larger, the less the prior says."),
    "shape": SliderSpec("shape", 0.001, 3, 0.001, "Shape of the gamma prior on 1 / SD²."),
    "rate": SliderSpec("rate", 0.001, 3, 0.001, "Rate of the gamma prior on 1 / SD²."),
}
