"""Each finds one kind of suspect group of votes. `benchmarks.detectors` shows what each adds."""

from functools import partial

from truetaste.fraud.detectors.dense_blocks import find_dense_blocks
from truetaste.fraud.detectors.filler import FILLERS, find_filler
from truetaste.fraud.detectors.group import Detector
from truetaste.fraud.detectors.histogram import find_stuffed_items
from truetaste.fraud.detectors.windows import find_windows
from truetaste.fraud.features.axes import AXES

DETECTORS: dict[str, Detector] = {
    **{axis: partial(find_windows, axis) for axis in AXES},
    "histogram": find_stuffed_items,
    "dense_block": find_dense_blocks,
    **{f"{sign}_filler": partial(find_filler, sign) for sign in FILLERS},
}
