"""Reading grey images, and saving panels of them side by side."""

import io
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib import cbook
from matplotlib.figure import Figure
from numpy.typing import NDArray
from PIL import Image

Picture = NDArray[np.float64]


def read_grey(path: Path, longest_side: int) -> Picture:
    """The image with values from 0 to 1, shrunk if it is larger."""
    with Image.open(path) as image:
        grey = image.convert("L")
    grey.thumbnail((longest_side, longest_side))
    return np.asarray(grey) / 255


def read_folder(folder: Path, longest_side: int) -> Picture:
    """Every image in the folder, by name."""
    paths = [
        p for p in sorted(folder.iterdir()) if p.suffix.lower() in Image.registered_extensions()
    ]
    images = [read_grey(path, longest_side) for path in paths]
    if len({image.shape for image in images}) != 1:
        raise SystemExit(f"{folder} must hold images, all of one shape.")
    return np.stack(images)


def portrait() -> Picture:
    """The face in the US Navy's portrait of Grace Hopper, which Matplotlib ships."""
    path = cbook.get_sample_data("grace_hopper.jpg", asfileobj=False)
    return read_grey(Path(str(path)), 600)[110:350, 150:360]


def save_panels(panels: Mapping[str, NDArray], path: Path) -> None:
    height, width = next(iter(panels.values())).shape
    figure = Figure(figsize=(1.9 * len(panels), 1.9 * height / width + 0.4), layout="constrained")
    for axes, (title, image) in zip(figure.subplots(1, len(panels)), panels.items(), strict=True):
        axes.imshow(image, cmap="gray", vmin=0, vmax=1, interpolation="nearest")
        axes.set_title(title, fontsize=9)
        axes.set_axis_off()
    drawn = io.BytesIO()
    figure.savefig(drawn, format="png", dpi=100)
    Image.open(drawn).convert("L").save(path, optimize=True)
    print(f"Saved {path}")
