from pkgutil import resolve_name

import numpy as np
import pytest
from scipy import sparse
from threadpoolctl import threadpool_limits

from shillscan import InputError
from shillscan.log import generate_log
from shillscan.models import ImplicitModel, LensKitModel, UserKNN, choose_models
from shillscan.testing import check_model

pytestmark = pytest.mark.filterwarnings("ignore:Method expects CSR input", "ignore:OpenBLAS is")
LOG = generate_log(150, 100)[0]


def fitted(choice, log=LOG):
    [model] = choose_models([choice], {}).values()
    return model.fit(log, 0, 1).score(np.arange(log.n_users))


@pytest.mark.parametrize(
    ("factory", "settings"),
    [
        ("implicit.als:AlternatingLeastSquares", {"factors": "8", "num_threads": "1"}),
        ("implicit.bpr:BayesianPersonalizedRanking", {"factors": "8", "num_threads": "1"}),
        ("implicit.nearest_neighbours:CosineRecommender", {"K": "50", "num_threads": "1"}),
        ("implicit.nearest_neighbours:BM25Recommender", {"K": "50", "num_threads": "1"}),
    ],
)
def test_implicits_models_keep_the_contract(factory, settings):
    with threadpool_limits(1):
        check_model(factory, **settings)


def test_a_trained_implicit_model_starts_afresh_and_is_left_alone():
    make = resolve_name("implicit.als:AlternatingLeastSquares")
    trained = make(factors=4, num_threads=1)
    trained.fit(sparse.csr_matrix(LOG.likes[:50]), show_progress=False)
    before = trained.item_factors.copy()
    assert np.array_equal(fitted(trained), fitted(ImplicitModel(make(factors=4, num_threads=1))))
    assert np.array_equal(trained.item_factors, before)


def test_implicits_padding_isnt_taken_for_recommendations():
    tiny = generate_log(30, 12)[0]
    for name in ("als:AlternatingLeastSquares", "nearest_neighbours:CosineRecommender"):
        scores = fitted(f"implicit.{name}", tiny)
        assert np.isfinite(scores).any()
        assert np.isneginf(scores[tiny.likes.nonzero()]).all()


@pytest.mark.parametrize(
    ("factory", "settings"),
    [
        ("lenskit.als:ImplicitMFScorer", {"embedding_size": "8", "epochs": "3"}),
        ("lenskit.knn:ItemKNNScorer", {"feedback": "implicit"}),
    ],
)
def test_lenskits_scorers_keep_the_contract(factory, settings):
    pytest.importorskip("lenskit")
    check_model(factory, LOG, **settings)


def test_a_lenskit_pipeline_is_retrained():
    lenskit = pytest.importorskip("lenskit")
    pipeline = lenskit.topn_pipeline(resolve_name("lenskit.basic:PopScorer")())
    check_model(pipeline, LOG)


def test_lenskits_rating_predictors_get_ratings():
    pytest.importorskip("lenskit")
    make = resolve_name("lenskit.als:BiasedMFScorer")
    assert np.array_equal(fitted(make(epochs=2)), fitted(LensKitModel(make(epochs=2), True)))
    with pytest.raises(InputError, match=r"BiasedMFScorer .* this log has none"):
        fitted(make(), generate_log(50, 40, ratings=False)[0])


def test_userknn_predicts_as_lenskit_does():
    lenskit = pytest.importorskip("lenskit")
    import pandas as pd

    rows = pd.DataFrame({"user_id": LOG.users, "item_id": LOG.items, "rating": LOG.ratings})
    scorer = resolve_name("lenskit.knn:UserKNNScorer")(max_nbrs=20)
    scorer.train(lenskit.data.from_interactions_df(rows))
    item = int(np.bincount(LOG.items).argmax())
    asked = lenskit.data.ItemList(item_ids=[item])
    theirs = np.array([scorer(user, asked).scores()[0] for user in range(LOG.n_users)])
    ours = UserKNN(neighbours=5).fit(LOG).predict(np.arange(LOG.n_users), item)
    known = ~np.isnan(theirs)
    assert known.mean() > 0.8
    assert np.allclose(ours[known], np.clip(theirs[known], 1, 5), atol=1e-3)
