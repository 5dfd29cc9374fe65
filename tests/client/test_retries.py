import json
import time

import httpx
import pytest

from tests.service.calls import NOON, rate, rating, stored
from truetaste.client.writing import BATCH_BYTES, BATCH_ROWS
from truetaste.errors import InvalidInput, Overloaded, TimedOut, TrueTasteError, Unavailable

MOCK = "http://127.0.0.1"
ONE_ACCEPTED = httpx.Response(200, json={"accepted": 1, "duplicates": 0})


@pytest.fixture
def pauses(monkeypatch):
    """The client's sleeps, which move its clock and take no time."""
    taken = []

    class Clock:
        sleep = taken.append

        def monotonic():
            return 1 + sum(taken)

    class Loop:
        async def sleep(seconds):
            taken.append(seconds)

    monkeypatch.setattr("truetaste.client.exchange.time", Clock)
    monkeypatch.setattr("truetaste.client.blocking.time", Clock)
    monkeypatch.setattr("truetaste.client.asynchronous.asyncio", Loop)
    return taken


def scripted(connect, *outcomes, **options):
    """A client that meets these outcomes in turn, the last for ever, and the requests it sent."""
    sent = []

    def answer(request):
        sent.append(request)
        outcome = outcomes[min(len(sent), len(outcomes)) - 1]
        if isinstance(outcome, Exception):
            raise outcome
        return httpx.Response(outcome.status_code, headers=outcome.headers, content=outcome.content)

    return connect(MOCK, transport=httpx.MockTransport(answer), **options), sent


def refusal(status, **headers):
    return httpx.Response(status, json={"error": "some", "detail": "the cause"}, headers=headers)


def test_a_lost_answer_does_not_count_twice_or_undo_a_later_rating(connect, embedded_api, pauses):
    answers = []

    def lose_the_first_answer(request):
        path = request.url.raw_path.decode()
        answers.append(embedded_api.post(path, content=request.content).json())
        if len(answers) == 1:
            rate(embedded_api, rating("ann", "tea", 2))
            raise httpx.ReadTimeout("lost")
        return httpx.Response(200, json=answers[-1])

    client = connect(MOCK, transport=httpx.MockTransport(lose_the_first_answer))
    written = client.add_ratings([("ann", "tea", 5), ("ann", "cake", 4)])
    assert [answer["duplicates"] for answer in answers] == [0, 2]
    assert (written.accepted, written.duplicates) == (2, 0)
    assert stored(embedded_api) == {("ann", "tea"): 2, ("ann", "cake"): 4}


def test_ratings_in_one_tick_all_count_in_order(client, embedded_api):
    rate(embedded_api, rating("ann", "tea", 3, timestamp=time.time() + 300))  # a fast clock
    assert client.add_ratings([("ann", "tea", value) for value in (5, 1, 5)]).accepted == 3
    assert stored(embedded_api) == {("ann", "tea"): 5}
    assert client.rate("ann", "tea", 1).accepted == 1
    assert stored(embedded_api) == {("ann", "tea"): 1}


def test_the_callers_own_identities_make_a_whole_call_repeatable(client):
    rows = [rating("ann", "tea", 5, event_id=1), rating("ann", "cake", 5, timestamp=NOON)]
    assert [client.add_ratings(rows).duplicates for _ in range(2)] == [0, 2]
    assert "event_id" not in rows[1]


def test_passing_faults_are_retried_with_the_same_body_and_growing_pauses(connect, pauses):
    faults = [httpx.ConnectError("refused"), httpx.Response(504, text="<html>"), refusal(503)]
    client, sent = scripted(connect, *faults, refusal(429, **{"Retry-After": "7"}), ONE_ACCEPTED)
    assert client.rate("ann", "tea", 5).accepted == 1
    assert len(sent) == 5
    assert len({(request.url, request.content) for request in sent}) == 1
    assert pauses == sorted(pauses)
    assert pauses[2] < 1 < 7 <= pauses[3]


@pytest.mark.parametrize(
    ("outcome", "error", "message"),
    [
        (
            httpx.ConnectError("refused"),
            Unavailable,
            "no answer from 127.0.0.1: ConnectError: refused",
        ),
        (refusal(429, **{"Retry-After": "2"}), Overloaded, "the cause"),
    ],
)
def test_retries_end_when_their_time_is_up(connect, pauses, outcome, error, message):
    client, _ = scripted(connect, outcome, retry_for=20)
    with pytest.raises(error, match=message):
        client.status()
    assert 10 < sum(pauses) <= 20


@pytest.mark.parametrize(
    ("outcome", "error", "message"),
    [
        (refusal(504), TimedOut, "the cause"),
        (refusal(500), TrueTasteError, "the cause"),
        (refusal(429, **{"Retry-After": "86400"}), Overloaded, "the cause"),
        (httpx.Response(200, text="<html>"), TrueTasteError, "not from TrueTaste"),
    ],
)
def test_other_failures_are_raised_at_once(connect, outcome, error, message):
    client, sent = scripted(connect, outcome)
    with pytest.raises(error, match=message):
        client.rate("ann", "tea", 5)
    assert len(sent) == 1


def test_batches_are_bounded_in_rows_and_in_bytes(connect):
    client, sent = scripted(connect, ONE_ACCEPTED)
    assert client.add_ratings([]).accepted == 0
    assert (
        client.add_ratings(("ann", n, 4) for n in range(BATCH_ROWS + 1)).accepted == BATCH_ROWS + 1
    )
    assert [len(json.loads(request.content)) for request in sent] == [BATCH_ROWS, 1]
    assert len({request.url.params["batch_id"] for request in sent}) == 2
    client.add_items({"item_id": n, "vector": [1 / 3] * 1_024} for n in range(300))
    assert sum(len(json.loads(request.content)) for request in sent[2:]) == 300
    assert max(len(request.content) for request in sent) <= BATCH_BYTES + 2


def test_a_row_of_the_wrong_shape_is_explained(connect):
    client, sent = scripted(connect, ONE_ACCEPTED)
    with pytest.raises(InvalidInput, match="row 0: must be a mapping, or a tuple of user_id"):
        client.add_ratings(("ann", "tea", 5))
    assert not sent
