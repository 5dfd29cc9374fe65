import re

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from truetaste.simulation import ranking
from truetaste.simulation.ranking_peers import most_popular
from truetaste_app.cli import cli
from truetaste_app.evaluation import measures
from truetaste_app.files.options import FileError


@pytest.fixture(autouse=True)
def only_the_quick_peer(monkeypatch):
    monkeypatch.setattr(ranking, "installed_peers", lambda: {"most popular": most_popular})


def evaluate(tmp_path, users, each, change=lambda frame: frame, items=60):
    rng = np.random.default_rng(0)
    liking = 3 + rng.normal(size=(users, 2)) @ rng.normal(0, 0.7, (2, items))
    rows = [
        (f"u{user}", f"i{item}", np.clip(round(liking[user, item]), 1, 5), rng.integers(1e9, 1.1e9))
        for user in range(users)
        for item in rng.choice(items, each, replace=False)
    ]
    change(pd.DataFrame([*rows, ("u0", "wild", 1e6, 1e9)])).to_csv(
        tmp_path / "r.csv", header=False, index=False
    )
    arguments = ["evaluate", str(tmp_path / "r.csv"), "--out", str(tmp_path), "--plays", "2"]
    output = CliRunner().invoke(cli, arguments, catch_exceptions=False).output
    assert "nan" not in output
    return " ".join(output.split())


def test_a_users_file_gets_tables_and_curves_that_show_what_fraud_costs(tmp_path):
    output = evaluate(tmp_path, users=160, each=30)
    assert all(
        text in output for text in ("nDCG@10", "most popular", "slow drip", "TrueTaste irls")
    )
    assert all(text in output for text in ("from 1 (worst) to 5", "by time", "measuring 5 of 5"))
    verdict = output.partition("Verdict")[2]
    assert all(
        text in verdict for text in ("better than those of most popular", "undefended ridge")
    )
    assert (tmp_path / "regret.png").read_bytes().startswith(b"\x89PNG")
    final = pd.read_csv(tmp_path / "regret.csv").groupby(["attack", "policy"])["regret"].last()
    assert final["click fraud", "TrueTaste"] < final["click fraud", "ridge"]


def test_the_default_list_is_attacked_and_a_slot_is_priced(tmp_path):
    verdict = evaluate(tmp_path, users=120, each=9, items=150).partition("Verdict")[2]
    assert re.search(r"victims' lists fall from 0\.\d+ to", verdict)
    assert re.search(r"slot\. It is (over )?\d+ accounts, against (over )?\d+ undefended", verdict)


def test_a_sparse_file_is_evaluated_without_regret_and_a_tiny_one_is_refused(tmp_path):
    assert "Regret cannot be measured: too few users" in evaluate(tmp_path, users=100, each=6)
    with pytest.raises(FileError, match="at least 20 users"):
        evaluate(tmp_path, users=5, each=30)


def test_users_with_one_rating_each_are_said_to_be_untestable(tmp_path):
    verdict = evaluate(tmp_path, users=300, each=1).partition("Verdict")[2]
    assert "Ranking quality cannot be measured" in verdict
    assert "0 of 300 users" in verdict


def test_a_file_with_no_times_and_many_zeros_is_remarked_on(tmp_path):
    def as_of_books(frame):
        return frame[[0, 1]].assign(rating=np.where(frame.index % 100 < 58, 0, 2 * frame[2]))

    output = evaluate(tmp_path, users=100, each=8, change=as_of_books)
    assert "58% of the ratings are 0" in output
    assert "On a random fifth" in output
    assert not any(text in output for text in ("by time", "slow drip"))


def test_ratings_that_are_all_1_are_ranked_but_not_predicted(tmp_path):
    output = evaluate(tmp_path, 60, 12, lambda frame: frame[[0, 1]].assign(rating=1))
    assert all(text in output for text in ("all 1", "nDCG@10", "Regret cannot be measured"))
    assert not any(text in output for text in ("RMSE", "bury"))


def test_the_generated_world_compares_every_method_under_every_attack():
    table = measures.final_regret(measures.generated_regret(rounds=12, people=2)).rows
    assert {"TrueTaste", "TrueTaste irls", "TrueTaste minimax", "LinUCB", "WoLF"} <= set(table)
    assert list(table["TrueTaste"]) == [
        "none",
        "flip",
        "promote",
        "second taste",
        "hijack",
        "random",
    ]
