import numpy as np
import pandas as pd
import pytest

import mmtc_widgets as mw


@pytest.fixture(scope="module")
def people():
    rng, frames = np.random.default_rng(0), []
    for study, rho in (("one", 0.3), ("two", 0.7)):
        for treatment, shift in (("A", -0.6), ("B", 0.6)):
            events = rng.multivariate_normal([shift, shift], [[1, rho], [rho, 1]], 400) > 0
            frame = pd.DataFrame(events * 1, columns=["pain", "sleep"])
            frames.append(
                frame.assign(study=study, treatment=treatment, age=rng.integers(20, 80, 400))
            )
    return pd.concat(frames, ignore_index=True)


def test_pearson_is_the_correlation_within_arms(people):
    events = people[["pain", "sleep"]]
    centred = events - events.groupby([people.study, people.treatment]).transform("mean")
    expected = np.array([arms.corr().iloc[0, 1] for _, arms in centred.groupby(people.study)])
    result = mw.within_correlations(people)
    np.testing.assert_allclose(result.by_study.correlation, expected)
    prior = mw.Model.preset("achana-2b").replace(within=result.prior).within.get("pain", "sleep")
    assert (prior.mean, prior.sd) == pytest.approx((expected.mean(), expected.std(ddof=1)))


def test_the_bootstrap_agrees_with_pearson(people):
    pearson, bootstrap = (
        mw.within_correlations(people, method=m) for m in ("pearson", "bootstrap")
    )
    np.testing.assert_allclose(
        bootstrap.by_study.correlation, pearson.by_study.correlation, atol=0.06
    )


def test_a_file_with_words_and_gaps_reads_like_numbers(people, tmp_path):
    people = people.astype({"pain": float})
    people.loc[:9, "pain"] = np.nan
    typed = people.assign(pain=people.pain.map({0: "No", 1: "yes"}).fillna("NA"))
    (tmp_path / "people.csv").write_text("My trial\n\n" + typed.to_csv(sep=";", index=False))
    assert (
        mw.within_correlations(tmp_path / "people.csv").prior
        == mw.within_correlations(people).prior
    )


def test_one_study_still_gives_an_uncertain_prior(people):
    result = mw.within_correlations(people[people.study == "one"])
    assert result.pooled.sd[0] == pytest.approx(800**-0.5, rel=0.1)


def test_invalid_cells_and_columns_are_named(people):
    with pytest.raises(mw.DataError, match="Row 5: “sleep” is “2”"):
        mw.within_correlations(people.assign(sleep=people.sleep.mask(people.index == 5, 2)))
    with pytest.raises(mw.DataError, match="needs two outcomes"):
        mw.within_correlations(people.drop(columns="sleep"))
    with pytest.raises(mw.DataError, match="cannot be estimated"):
        mw.within_correlations(people.assign(sleep=1))
