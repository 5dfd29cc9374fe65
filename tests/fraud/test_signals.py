"""What a site knows beside its ratings: origins, verified rows, and its accounts."""

import numpy as np

from tests.fraud.sites import TODAY, USERS, YEAR, click_site, rating_site
from truetaste.feedback import Accounts, Status
from truetaste.fraud.earned_influence import account_credit, earned_influence
from truetaste.fraud.origins import voices_by_origin
from truetaste.simulation.fake_accounts import add_hit
from truetaste.simulation.open_loop_attacks import five_star_rush


def influence_of(rows, accounts=None):
    return earned_influence(rows, account_credit(rows, accounts), np.ones(len(rows)))


def rush():
    rows = five_star_rush(rating_site(), 7, 60, 1, np.random.default_rng(0))
    return rows, rows["user"] >= USERS


def test_a_hundred_old_accounts_from_one_origin_are_a_few_voices():
    rows, added = add_hit(click_site(), 7, 100, np.random.default_rng(0), newcomers=0)
    rows["origin"] = np.where(added, -5, 1 + rows["user"])
    voices = voices_by_origin(rows)
    assert voices[added].sum() < 6 and voices[~added].min() == 1


def test_an_office_a_carrier_and_a_proxy_lose_almost_nothing():
    rows = click_site()
    for origins in rows["user"] % 12, rows["user"] % 2, 0:
        rows["origin"] = 1 + origins
        assert voices_by_origin(rows).mean() > 0.99


def test_verified_rows_need_no_age_and_outweigh_the_unverified():
    rows, is_new = rush()
    assert influence_of(rows)[is_new].mean() < 0.2
    rows["verified"] = is_new | (rows["user"] % 5 > 0)
    influence = influence_of(rows)
    assert influence[is_new].min() == 1
    assert influence[~rows["verified"]].mean() < 0.5 * influence[rows["verified"]].mean()


def test_the_site_can_say_that_an_account_is_new_or_trusted():
    rows, is_new = rush()
    keys = np.unique(rows["user"])
    created_at = np.where(keys < 20, TODAY + 86_400, np.nan)
    status = np.where(keys >= USERS, Status.TRUSTED, Status.NORMAL)
    accounts = Accounts(keys, status, created_at, np.full(len(keys), TODAY - YEAR))
    assert influence_of(rows, accounts)[is_new].min() == 1
    assert account_credit(rows, accounts).earned[:20].max() < 0.06
    assert np.median(account_credit(rows).earned[:20]) == 1
