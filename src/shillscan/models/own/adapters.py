"""Models of the implicit and LensKit libraries. Neither is imported until it is used."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

_RATING_SCORERS = ("Bias", "FunkSVD", "FlexMFExplicit")


def adapt(model: Any) -> Any:
    """The model in its library's adapter, if it needs one."""
    bases = {(base.__module__.partition(".")[0], base.__name__) for base in type(model).__mro__}
    if ("implicit", "RecommenderBase") in bases:
        return ImplicitModel(model)
    if bases & {("lenskit", "Component"), ("lenskit", "Pipeline")}:
        return LensKitModel(model)
    return model


class ImplicitModel:
    """Any recommender of implicit, trained on the likes. It makes its own lists."""

    def __init__(self, model: Any) -> None:
        self.model = model
        self.name = type(model).__name__

    def fit(self, likes: sparse.csr_matrix, seed: int) -> None:
        # implicit would resume from the factors of an earlier fit.
        for name, value in (("user_factors", None), ("item_factors", None), ("random_state", seed)):
            if hasattr(self.model, name):
                setattr(self.model, name, value)
        # Its neighbour models accept only doubles.
        self.likes = likes.astype(np.float64) if hasattr(self.model, "similarity") else likes
        self.model.fit(self.likes, show_progress=False)

    def recommend(self, users: np.ndarray, k: int) -> list[np.ndarray]:
        likes = self.likes[users]
        items, _ = self.model.recommend(users, likes, N=k)
        # A list that runs short is padded with seen items, or with -1.
        seen = likes[np.arange(len(users))[:, None], items].toarray() > 0
        return [row[kept] for row, kept in zip(items, (items >= 0) & ~seen, strict=True)]


class LensKitModel:
    """A LensKit scorer, or a whole pipeline that has a recommender.

    With `ratings`, it trains on all rated rows, and otherwise on the likes without their ratings.
    By default, LensKit's own rating predictors get ratings.
    """

    def __init__(self, model: Any, ratings: bool | None = None) -> None:
        self.model, self.ratings = model, ratings
        self.name = getattr(model, "name", None) or type(model).__name__

    def fit(self, table: pd.DataFrame, seed: int) -> None:
        from lenskit.data import from_interactions_df
        from lenskit.pipeline import Pipeline, topn_pipeline
        from lenskit.training import TrainingOptions

        is_pipeline = isinstance(self.model, Pipeline)
        self.pipeline = self.model if is_pipeline else topn_pipeline(self.model)
        if self._predicts_ratings() if self.ratings is None else self.ratings:
            if "rating" not in table:
                raise ValueError("it predicts ratings, and this log has none")
            rows = table.dropna(subset="rating")
        else:
            rows = table[table["liked"]].drop(columns="rating", errors="ignore")
        data = from_interactions_df(rows.drop(columns="liked"), user_col="user", item_col="item")
        self.pipeline.train(data, TrainingOptions(retrain=True, rng=seed))

    def _predicts_ratings(self) -> bool:
        scorer = getattr(self.pipeline.node("scorer", missing="none"), "component", None)
        feedback = getattr(getattr(scorer, "config", None), "feedback", None)
        return feedback == "explicit" or type(scorer).__name__.startswith(_RATING_SCORERS)

    def recommend(self, users: np.ndarray, k: int) -> list[np.ndarray]:
        from lenskit import recommend

        return [recommend(self.pipeline, user, k).ids() for user in users.tolist()]
