from pytest import approx

assert len(table) == 18
assert ((table["mean"] - table.plain_mean) / table.sd).abs().max() < 0.2
assert list(table.sd / table.plain_sd) == approx([1] * 18, abs=0.15)
assert (S + K - 1 + 1 + 1 + len(arms)) * M == 231
assert fast.diagnostics.steps < 10 < 60 <= plain.get_extra_fields()["num_steps"].mean()


def get_last_sigma(result):
    return result.parameters().query("parameter == 'sigma'")["median"].iloc[-1]


assert get_last_sigma(fast) == approx(1, abs=0.1) and 0.5 < get_last_sigma(sceptical) < 0.85
assert check.distance["midpoint"] < 0.005
assert own.fit.diagnostics.converged and own.fit.model.copula == "fgm"
sample = mw.COPULAS["fgm"].sample(0.9, 20_000, 2, np.random.default_rng(0))
assert len(sample) == 20_000 and np.corrcoef(sample.T)[0, 1] == approx(0.9 / 3, abs=0.03)
