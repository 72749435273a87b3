import numpy as np
from pytest import approx


def compute_published_correlation(**settings):
    return np.corrcoef(dependence.simulate_trial_effects(sd=0.5, **settings)["= Published"].T)[0, 1]


assert compute_published_correlation(within=0.8, between=0, size=20) > 0.35
assert compute_published_correlation(within=0.8, between=0, size=1000) == approx(0, abs=0.15)
assert compute_published_correlation(within=0, between=0.8, size=1000) == approx(0.8, abs=0.1)

weak, strong, gaussian = (each.effects().dropna() for each in fits.values())
by_strength, by_family = (
    ((other["mean"] - strong["mean"]) / strong.sd).abs().max() for other in (weak, gaussian)
)
assert by_family < by_strength < 0.6
assert get_answer("copulas", "smallest-posterior-sd") == approx(0.41, abs=0.05)

assert dependence.approximation_error("clayton", 2, 60).distance["midpoint"] < 0.01
assert dependence.approximation_error("clayton", 8, 20).distance.min() > 0.15
assert_accepted("copulas", "weakest-dependence", "1/3")
assert_accepted("copulas", "smallest-posterior-sd", "0.4")
