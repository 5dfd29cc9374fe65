"""What a process holds follows what is live, not what has ever been."""

import gc
import tracemalloc

from tests.lists.test_filters import stock
from truetaste.filters.index import AttributeIndex


def test_tags_and_attributes_that_change_all_day_leave_nothing_behind():
    index, held = AttributeIndex(), []
    tracemalloc.start()
    try:
        for hour in range(24):
            offers = {key: {"deal": f"{hour} {key}", f"slot {hour}": 1} for key in range(200)}
            stock(index, {key: (each, (f"tag {hour} {key}",)) for key, each in offers.items()})
            passing = index.matching(f"deal = '{hour} 7' AND 'tag {hour} 7' IN tags")
            assert passing.nonzero()[0].tolist() == [7]
            if hour in (3, 23):
                gc.collect()
                held.append(tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
    assert held[1] < 1.3 * held[0]
