"""Where the benchmarks find the public data sets."""

import os
from pathlib import Path

DATA = Path(os.environ.get("TRUETASTE_PUBLIC_DATA", Path(__file__).parents[2] / "shared" / "data"))
