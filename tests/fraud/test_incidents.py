import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.fraud.sites import STARS, YEAR, attack, click_site, incidents_of, rating_site, stored
from truetaste.feedback import UNTIMED, Reason, in_history_order, make_feedback
from truetaste.fraud import Report, Reputation, scan
from truetaste.fraud.decision.rulings import CAMPAIGN, GENUINE, HIJACK, UNRULED
from truetaste.simulation.fake_accounts import Campaign, add_campaign

SITE = rating_site()
ATTACKED, FAKE, TARGETS = attack(SITE, Campaign(100, filler="random"), targets=2)
VOTES = FAKE & np.isin(ATTACKED["item"], TARGETS)


def first_accounts(count):
    return ATTACKED[ATTACKED["user"] <= SITE["user"].max() + count]


def hijacked():
    rows = SITE.copy()
    run = np.flatnonzero(rows["user"] == 3)[2:8]
    rows["reason"][run] = Reason.HIJACK
    return rows, run


def test_an_incident_says_who_did_what_and_when():
    (incident,) = incidents_of(ATTACKED)
    assert (incident.id, incident.kind, incident.verdict) == (None, "push", None)
    assert sorted(incident.items) == sorted(TARGETS)
    assert incident.members.tolist() == sorted(
        map(list, ATTACKED[["user", "item"]][VOTES].tolist())
    )
    times = ATTACKED["time"][VOTES]
    assert (incident.started, incident.ended) == (times.min(), times.max())
    assert incident.evidence[0].startswith("100 accounts rated 2 items 5.0 on average, against")
    assert any("lockstep" in sentence for sentence in incident.evidence)
    chart = json.loads(json.dumps(incident.chart))
    assert (chart["axis"], sum(chart["incident"])) == ("time", 200)
    assert sum(chart["others"]) == np.isin(SITE["item"], TARGETS).sum()


def test_an_incident_without_times_is_charted_by_rating():
    rows = ATTACKED.copy()
    rows["time"] = UNTIMED
    (incident,) = incidents_of(rows)
    assert (incident.started, incident.ended, incident.chart["axis"]) == (None, None, "value")


def test_an_open_incident_keeps_its_id_and_its_evidence_grows_with_it():
    known = stored(incidents_of(first_accounts(15)))
    for count in (30, 60, 100):
        (incident,) = known = incidents_of(first_accounts(count), known)
        assert (incident.id, len(incident.users)) == (7, count)
        assert incident.evidence[0].startswith(f"{count} accounts rated")
        assert sum(incident.chart["incident"]) == len(incident.members)


def test_two_open_incidents_keep_their_ids_when_a_third_wave_joins_them():
    rng, rows = np.random.default_rng(0), SITE
    for target in TARGETS:
        rows, _ = add_campaign(rows, np.array([target]), Campaign(30), rng)
    known = stored(incidents_of(rows))
    rows, _ = add_campaign(rows, TARGETS, Campaign(40), rng)
    later = incidents_of(rows, known)
    assert sorted(each.id for each in later) == [7, 8]
    assert sum(len(each.members) for each in later) >= 135


def test_an_incident_says_whether_it_is_about_clicks_and_accounts_for_both_kinds():
    clicked, _, _ = attack(click_site(), Campaign(40))
    assert [each.about for each in incidents_of(clicked)] == ["clicks"]
    clicks = ATTACKED[VOTES]
    clicks["kind"], clicks["value"] = 1, 1.0
    (incident,) = incidents_of(in_history_order(np.concatenate([ATTACKED, clicks])))
    assert incident.about == "ratings"
    assert "100 accounts sent 200 clicks for 2 items" in " ".join(incident.evidence)


@pytest.mark.parametrize("verdict", ["fraud", "genuine"])
@pytest.mark.parametrize("ruled", [15, 80])
def test_a_later_wave_on_the_same_targets_is_a_new_incident(verdict, ruled):
    known = stored(incidents_of(first_accounts(ruled)), verdict)
    influence, _, (old, new) = scan(ATTACKED, STARS, known)
    assert old is known[0]
    assert (new.id, new.verdict, len(new.users)) == (None, None, 100 - ruled)
    assert influence[VOTES & np.isin(ATTACKED["user"], new.users)].max() == 0


@pytest.mark.parametrize("verdict", ["fraud", "genuine"])
def test_a_customer_who_votes_like_a_ruled_campaign_is_not_taken_into_it(verdict):
    known = stored(incidents_of(ATTACKED), verdict)
    late = make_feedback(np.arange(3), TARGETS[0], 5.0, known[0].ended + 1)
    rows = in_history_order(np.concatenate([ATTACKED, late]))
    influence, reputation, incidents = scan(rows, STARS, known)
    assert len(incidents) == 1 and len(incidents[0].users) == 100
    assert set(reputation.rulings(late)) == {UNRULED}
    assert influence[(rows["user"] < 3) & (rows["item"] == TARGETS[0])].min() == 1


def test_a_vote_changed_after_a_verdict_of_genuine_is_not_covered_by_it():
    reputation = scan(ATTACKED, STARS, stored(incidents_of(ATTACKED), "genuine")).reputation
    again = ATTACKED[VOTES]
    again["time"] += YEAR
    assert set(reputation.rulings(again)) == {UNRULED}


@pytest.mark.parametrize("taken_over", [False, True])
def test_accounts_ruled_fraud_stay_distrusted_and_stolen_ones_recover(taken_over):
    rows, _, _ = attack(SITE, Campaign(40, taken_over=taken_over))
    (incident,) = known = stored(incidents_of(rows), "fraud")
    reputation = scan(rows, STARS, known).reputation

    def distrusted(days):
        later = make_feedback(incident.users, 0, 3.0, incident.ended + days * 86_400)
        return (reputation.rulings(later) == CAMPAIGN).mean()

    assert (distrusted(-100), distrusted(1)) == (0, 1)
    assert distrusted(100) == pytest.approx(0 if taken_over else 1, abs=0.1)


def test_votes_reported_on_outside_evidence_are_an_ordinary_incident():
    rows = np.flatnonzero((SITE["item"] == TARGETS[0]) & (SITE["value"] > 3))
    why = "A random audience ignored it."
    influence, _, (filed,) = scan(SITE, STARS, reports=[Report(rows[:-1], why)])
    assert (filed.kind, filed.items, filed.evidence[-1]) == ("push", [TARGETS[0]], why)
    assert np.flatnonzero(influence == 0).tolist() == rows[:-1].tolist()
    (grown,) = scan(SITE, STARS, stored([filed]), [Report(rows, why)]).incidents
    assert (grown.id, len(grown.users)) == (7, len(rows))
    influence, _, (ruled,) = scan(SITE, STARS, stored([filed], "genuine"), [Report(rows, why)])
    assert ruled.verdict == "genuine" and influence[rows].min() == 1
    assert incidents_of(SITE, stored([filed])) == []


def test_a_verdict_of_genuine_restores_the_votes_and_their_accounts():
    influence, reputation, _ = scan(ATTACKED, STARS, stored(incidents_of(ATTACKED), "genuine"))
    assert influence[FAKE].mean() > 0.98 and influence[VOTES].min() == 1
    assert set(reputation.rulings(ATTACKED[VOTES])) == {GENUINE}
    assert reputation.trust(ATTACKED["user"][FAKE]).min() > 0.5


def test_an_open_incident_lapses_with_its_evidence_and_a_verdict_does_not():
    found, remnant = incidents_of(ATTACKED), first_accounts(2)
    assert incidents_of(remnant, stored(found)) == []
    influence, _, (kept,) = scan(remnant, STARS, stored(found, "fraud"))
    assert (kept.id, kept.verdict) == (7, "fraud")
    assert influence[remnant["user"] > SITE["user"].max()].max() == 0
    assert len(incidents_of(SITE, [kept])) == len(incidents_of(SITE[:0], [kept])) == 1


def test_a_run_that_the_learner_rejected_is_an_incident_that_only_a_verdict_pins():
    rows, run = hijacked()
    influence, reputation, (incident,) = scan(rows, STARS)
    assert (incident.kind, incident.users, len(incident.members)) == ("hijack", [3], 6)
    assert influence[run].max() == 0 and set(reputation.rulings(rows)) == {UNRULED}
    assert incidents_of(SITE, stored([incident])) == []
    for verdict, ruling, weight in [("fraud", HIJACK, 0), ("genuine", GENUINE, 1)]:
        influence, reputation, (_,) = scan(rows, STARS, stored([incident], verdict))
        assert set(reputation.rulings(rows[run])) == {ruling} and set(influence[run]) == {weight}


def test_reputation_survives_storage_and_knows_nothing_against_strangers():
    reputation = Reputation.from_arrays(scan(ATTACKED, STARS).reputation.to_arrays())
    assert (reputation.rulings(ATTACKED) == np.where(VOTES, CAMPAIGN, UNRULED)).all()
    assert reputation.trust([2**60]) == Reputation.empty().trust([2**60]) > 0.5


def test_feedback_out_of_order_is_refused():
    with pytest.raises(ValueError, match="history order"):
        scan(SITE[::-1], STARS)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    seed=st.integers(0, 10**6),
    users=st.sampled_from([1, 2, 9, 60]),
    items=st.sampled_from([1, 3, 12]),
    values=st.sampled_from([(5,), (1, 5), (1, 2, 3, 4, 5), (1, 1, 1, 3, 1e12), (-1, 1)]),
    times=st.sampled_from([(UNTIMED,), (9,), (UNTIMED, 0, 1.8e9), tuple(range(50))]),
    kinds=st.sampled_from([1, 3]),
    verdict=st.sampled_from([None, "fraud", "genuine"]),
)
def test_any_history_gives_weights_in_range_and_a_rescan_finds_nothing_new(
    seed, users, items, values, times, kinds, verdict
):
    rng = np.random.default_rng(seed)
    user, item, kind = np.nonzero(rng.random((users, items, kinds)) < rng.uniform(0.2, 1))
    # Half the accounts act alike, so that there are incidents to be found.
    value = np.where(user % 2, values[-1], rng.choice(values, len(user)))
    time = np.where(user % 2, times[-1], rng.choice(times, len(user)))
    rows = in_history_order(make_feedback(user << 50, item, value, time, kind=kind))
    with np.errstate(divide="raise", invalid="raise"):
        influence, reputation, incidents = scan(rows, STARS)
    assert ((influence >= 0) & (influence <= 1)).all()
    assert ((reputation.user_trust >= 0) & (reputation.user_trust <= 1)).all()
    assert (influence[reputation.rulings(rows) == CAMPAIGN] == 0).all()
    assert (scan(rows, STARS).influence == influence).all()
    known = stored(incidents, verdict)
    assert [each.id for each in incidents_of(rows, known)] == [each.id for each in known]
