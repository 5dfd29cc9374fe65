"""What accounts can do to other people's lists is bounded, whether or not the scan sees them."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.fraud.sites import click_site, rating_site
from tests.items.worlds import FACTS, ITEMS, history
from truetaste.feedback import UNTIMED, ItemFacts, in_history_order, make_feedback
from truetaste.fraud.earned_influence import account_credit, earned_influence
from truetaste.simulation.fake_accounts import add_hit
from truetaste.simulation.open_loop_attacks import five_star_rush, loud_account, tie_junk_to_anchors
from truetaste.simulation.replay import Replay


def influence_of(rows):
    return earned_influence(rows, account_credit(rows), np.ones(len(rows)))


def test_ten_new_accounts_cannot_tie_junk_to_an_item():
    anchors, junk = np.array([20, 90, 180]), ITEMS + np.arange(3)
    ours, undefended = (
        tie_junk_to_anchors(
            history(),
            FACTS + [ItemFacts()] * 3,
            anchors,
            junk,
            np.random.default_rng(0),
            defended=on,
        )
        for on in (True, False)
    )
    assert undefended.of_visitor.any()
    assert not ours.of_visitor.any() and not ours.of_similar.any()


@pytest.mark.parametrize("days", [1, 300])
@pytest.mark.parametrize("accounts", [60, 600])
def test_accounts_that_did_nothing_else_weigh_no_more_than_the_items_own_public(days, accounts):
    site = rating_site()
    rows = five_star_rush(site, 7, accounts, days, np.random.default_rng(0))
    gang = influence_of(rows)[rows["user"] > site["user"].max()].sum()
    assert gang < min(np.count_nonzero(site["item"] == 7) + 3, accounts / 2)


def test_newcomers_count_in_full_where_regulars_do_the_same():
    rows, added = add_hit(click_site(), 7, 200, np.random.default_rng(0))
    assert influence_of(rows)[added].mean() > 0.97


def test_the_age_that_earns_is_relative_to_the_site():
    rows = rating_site()
    young = rows.copy()
    young["time"] = rows["time"].min() + (rows["time"] - rows["time"].min()) / 2_000
    assert influence_of(young).mean() > 0.9


def test_the_items_that_one_account_invents_reach_nobody():
    rows = loud_account(history(), np.arange(ITEMS + 3_000), 5, np.random.default_rng(0))
    assert Replay.of(rows, FACTS).lists(np.unique(history()["user"]), 10).max() < ITEMS


ROW = st.tuples(
    st.integers(0, 30), st.integers(0, 8), st.sampled_from([UNTIMED, 1e9, 1e9 + 1, 2e9])
)


@settings(max_examples=60)
@given(st.lists(ROW, min_size=1, max_size=80))
def test_influence_is_between_nothing_and_one_vote(cells):
    users, items, times = np.array(cells).T
    influence = influence_of(in_history_order(make_feedback(users, items, 3, times)))
    assert ((influence >= 0) & (influence <= 1 + 1e-9)).all()
