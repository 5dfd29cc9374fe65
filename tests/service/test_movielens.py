"""The main job on real ratings, through the command line and HTTP."""

import httpx
import numpy as np
import pandas as pd

from tests.data import public_data
from tests.deployment import Deployment
from tests.service.calls import ids, rate, rating, recommend, refit, status

DISCOUNTS = 1 / np.log2(np.arange(10) + 2)


def ndcg(listed, relevant):
    return np.isin(listed, relevant) @ DISCOUNTS / DISCOUNTS[: len(relevant)].sum()


def test_imported_movielens_gives_titled_personal_lists_that_beat_most_popular(stores, tmp_path):
    folder = public_data("movielens-small")
    ratings = pd.read_csv(folder / "ratings.csv", dtype={"movieId": str})
    ratings = ratings.sample(frac=1, random_state=0).sort_values("timestamp", kind="stable")
    is_past = ratings.groupby("userId")["timestamp"].rank(method="first", pct=True) <= 0.8
    past, future = ratings[is_past], ratings[~is_past & (ratings["rating"] >= 4)]
    past.to_csv(tmp_path / "past.csv", index=False)

    with Deployment(tmp_path, **stores) as deployment:
        for _ in range(2 if "redis_url" in stores else 0):
            deployment.spawn("worker")
        deployment.run("import", "items", folder / "movies.csv")
        server = deployment.serve()
        deployment.run("import", "ratings", "past.csv")
        api = httpx.Client(base_url=server.url, timeout=120)

        def is_learnt_unasked():
            assert (status(api)["ratings"], status(api)["pending"]) == (len(past), 0)

        server.wait_until(is_learnt_unasked)
        bestsellers, ours, popular = past["movieId"].value_counts().index, [], []
        seen = past.groupby("userId")["movieId"].agg(list)
        for name, liked in future.groupby("userId")["movieId"].agg(list).items():
            answer = recommend(api, name)
            assert answer["source"] == "personal" and all(i["title"] for i in answer["items"])
            ours.append(ndcg(ids(answer), liked))
            popular.append(ndcg(bestsellers[~bestsellers.isin(seen[name])][:10], liked))
        assert np.mean(ours) > 1.4 * np.mean(popular)

        refit(api)
        aladdin, lion_king, beauty = "588", "364", "595"
        rate(api, *(rating("newcomer", film, 5) for film in (aladdin, lion_king, beauty)))
        films = [api.get(f"/v1/items/{film}").json() for film in ids(recommend(api, "newcomer"))]
        assert sum("Children" in film["tags"] for film in films) >= 2
