"""The demo's shop, left to itself and ruled on."""

from dataclasses import replace

import pytest

from tests.fraud.demo import Demo
from truetaste.simulation.shop import CUSTOMERS, FAKE_ACCOUNTS


def campaigns(demo):
    return [each for each in demo.incidents if each.kind != "hijack"]


def test_twenty_minutes_of_the_demo_accuse_no_customer():
    demo = Demo()
    for _ in range(10):
        demo.run(120)
        assert all(min(each.users) >= CUSTOMERS for each in campaigns(demo))
    assert [each.id for each in campaigns(demo)] == [1, 2, 3]


@pytest.mark.parametrize("verdict", ["genuine", "fraud"])
def test_each_wave_after_a_verdict_is_an_incident_of_its_own(verdict):
    demo = Demo(script={})
    for wave in range(3):
        demo.launch("bury")
        demo.run(10)
        accounts = range(CUSTOMERS + wave * FAKE_ACCOUNTS, CUSTOMERS + (wave + 1) * FAKE_ACCOUNTS)
        assert [each.users for each in campaigns(demo) if not each.verdict] == [list(accounts)]
        demo.incidents = [replace(each, verdict=verdict) for each in demo.incidents]
