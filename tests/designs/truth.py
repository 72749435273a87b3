"""The models under test, and the true values behind their simulated networks."""

import mmtc_widgets as mw

ARM_SIZE = 2000
STUDY_SD = 0.1
COMPONENT_EFFECTS = {"P": 0.0, "A": 0.4, "B": -0.7}
OUTCOME_SIGNS = {"cure": 1, "harm": -1}
DOSE_SLOPE, DOSE_CENTER = 0.15, 7.0
BASELINE_SLOPE = -0.7

BASIC_MODEL = mw.Model(likelihood="normal", within=0)
MODELS = {
    "regression": BASIC_MODEL.replace(covariates="dose"),
    "baseline_risk": BASIC_MODEL.replace(covariates="baseline_risk"),
    "additive": BASIC_MODEL.replace(effects="additive"),
    "unrelated": BASIC_MODEL.replace(effects="unrelated"),
}
COVARIATE_VALUES = {"regression": {"dose": 2.0}, "baseline_risk": {"baseline_risk": 1.0}}


def compute_true_effect(treatment, outcome, dose=None):
    """Return the log odds ratio against P. Without a dose, it has no slope."""
    effect = sum(COMPONENT_EFFECTS[part] for part in treatment.split("+"))
    if dose is not None and treatment != "P":
        effect += DOSE_SLOPE * (dose - DOSE_CENTER)
    return OUTCOME_SIGNS[outcome] * effect
