import pytest

from tests.conftest import running_api
from tests.service.calls import GENRES, NOON, ok, open_shop


def stock_shelves(api):
    """`tea-7` costs 7 and came out on the seventh day. Every third item is sold out."""
    open_shop(api)
    offers = [
        {
            "item_id": f"{genre}-{number}",
            "published_at": NOON + 86_400 * number + shelf,
            "attributes": {"price": number, "in_stock": number % 3 > 0},
        }
        for shelf, genre in enumerate(GENRES)
        for number in range(30)
    ]
    ok(api.post("/v1/items", json=offers))


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """Shared, so a test leaves it as it found it."""
    with running_api(data_dir=tmp_path_factory.mktemp("data")) as api:
        stock_shelves(api)
        yield api
