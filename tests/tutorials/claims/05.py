def get_bias(study, mechanism, model, column="bias"):
    rows = study.summary().set_index(["mechanism", "model", "outcome"]).sort_index()
    return rows.loc[mechanism, model, "Outcome 2"][column].to_numpy()


# The design is the paper's. The rest lies near it, although its digits rest on our assumptions.
assert (agreement["verdict"].iloc[:8] == "agrees").all()
assert (agreement.filter(like="Coverage", axis=0)["verdict"] == "agrees").all()
assert (agreement["verdict"].iloc[8:] == "differs").mean() > 0.5
assert (agreement["ours"] - agreement["paper"].astype(float)).abs().max() < 0.2

for study in (moderate, strong):
    summary = study.summary()
    unbiased = summary.query(
        "outcome == 'Outcome 1' or mechanism == 'MCAR'"
        " or (mechanism == 'MAR' and model == 'multivariate')"
    )
    assert (unbiased["bias"].abs() < 3 * unbiased["bias_se"]).all()
    assert summary["bias_se"].between(0.01, 0.025).all()
    assert get_bias(study, "MAR", "univariate")[1] > 0.08
    assert (
        0.04 < get_bias(study, "MNAR", "multivariate")[0] < get_bias(study, "MNAR", "univariate")[0]
    )
    true_pair = study.ranking().query("true").pivot(index="mechanism", columns="model")
    assert true_pair["probability"].stack().between(0.85, 0.93).all()
    advantage = true_pair["probability"]["multivariate"] - true_pair["probability"]["univariate"]
    assert advantage.mean() > 0 and advantage.max() < 0.03

mcar = strong.summary().query("mechanism == 'MCAR'")
assert mcar["coverage"].between(0.90, 0.99).all() and (mcar["estimated"] == 200).all()
# The joint model removes most of the bias under MAR, and part of it under MNAR.
univariate, multivariate = (
    get_bias(strong, "MAR", model) for model in ("univariate", "multivariate")
)
assert (univariate > 3 * get_bias(strong, "MAR", "univariate", "bias_se")).all()
assert (abs(multivariate) < univariate / 2).all()
univariate, multivariate = (
    get_bias(strong, "MNAR", model) for model in ("univariate", "multivariate")
)
worst = abs(univariate).argmax()
assert abs(univariate[worst]) > 5 * get_bias(strong, "MNAR", "univariate", "bias_se")[worst]
assert 0 < multivariate[worst] / univariate[worst] < 0.8

assert (get_bias(strong, "MAR", "univariate") > get_bias(moderate, "MAR", "univariate")).all()
assert get_bias(strong, "MNAR", "multivariate")[0] < get_bias(moderate, "MNAR", "multivariate")[0]
assert 0.6 < get_answer("liu_simulation", "share-removed") < 0.75
assert get_bias(negative, "MAR", "univariate")[1] < -0.1
assert abs(get_bias(negative, "MAR", "multivariate")).max() < 0.06
univariate, multivariate = (
    get_bias(negative, "MAR", model)[1] for model in ("univariate", "multivariate")
)
assert univariate < -3 * get_bias(negative, "MAR", "univariate", "bias_se")[1]
assert abs(multivariate) < abs(univariate) / 2
assert 0.71 < get_answer("liu_simulation", "true-pair") < 0.83

assert_accepted("liu_simulation", "share-removed", "70%")
normal_scores = mw.Model.preset("liu-mmtc").family.normal_correlation([2, 8])
assert abs(normal_scores - [0.68, 0.92]).max() < 0.01
