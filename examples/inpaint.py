"""Repair an image without being told where it is damaged.

Each small patch is regressed on a smooth basis. A pixel that most of its patches reject is
damage, and takes the value that they predict for it.
"""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from scipy.ndimage import median_filter

from examples.pictures import Picture, portrait, read_grey, save_panels
from truetaste.regression import AMRRRegressor

PATCH, STRIDE, FREQUENCIES = 8, 3, 5
LONGEST_SIDE = 300


def damage(image: Picture, rng: np.random.Generator) -> Picture:
    """Scratches, and specks on an eighth of the pixels."""
    scratches = Image.new("1", image.shape[::-1])
    for ends in rng.uniform(0, image.shape[::-1], (14, 2, 2)):
        ImageDraw.Draw(scratches).line(ends.ravel().tolist(), fill=1)
    specked = np.where(rng.random(image.shape) < 1 / 8, rng.random(image.shape), image)
    return np.where(np.asarray(scratches), 1.0, specked)


def smooth_basis() -> Picture:
    """The slowest cosines of a patch, a column each; the intercept stands for the constant."""
    waves = np.cos(np.outer(np.arange(FREQUENCIES), np.arange(PATCH) + 0.5) * np.pi / PATCH)
    orders = [(i, j) for i in range(FREQUENCIES) for j in range(FREQUENCIES - i) if i + j]
    return np.array([np.outer(waves[i], waves[j]).ravel() for i, j in orders]).T


def inpaint(image: Picture) -> tuple[Picture, np.ndarray]:
    """The repaired image, and where it was found damaged."""
    basis = smooth_basis()
    regressor = AMRRRegressor(n_corrupted=0.3, init=np.zeros(basis.shape[1]))
    covering, rejecting, predicted = np.zeros((3, *image.shape))
    tops, lefts = ({*range(0, size - PATCH, STRIDE), size - PATCH} for size in image.shape)
    for top in tops:
        for left in lefts:
            window = np.s_[top : top + PATCH, left : left + PATCH]
            regressor.fit(basis, image[window].ravel())
            covering[window] += 1
            rejecting[window] += ~regressor.inlier_mask_.reshape(PATCH, PATCH)
            predicted[window] += regressor.predict(basis).reshape(PATCH, PATCH)
    predicted /= covering
    damaged = (rejecting > 0.7 * covering) & (np.abs(image - predicted) > 0.08)
    return np.where(damaged, predicted.clip(0, 1), image), damaged


def peak_signal_to_noise(image: Picture, original: Picture) -> float:
    return float(-10 * np.log10(np.mean((image - original) ** 2)))


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--image", type=Path, help="an image to damage and repair")
    parser.add_argument("--output", type=Path, default=Path("inpaint.png"))
    options = parser.parse_args(arguments)
    original = read_grey(options.image, LONGEST_SIDE) if options.image else portrait()
    if min(original.shape) < PATCH:
        parser.error(f"the image must be at least {PATCH} pixels each way")
    damaged = damage(original, np.random.default_rng(0))
    repaired, found = inpaint(damaged)
    plain = median_filter(damaged, 3)
    for label, image in ("damaged", damaged), ("median filter", plain), ("AM-RR", repaired):
        print(f"{label}: {peak_signal_to_noise(image, original):.1f} dB peak signal to noise")
    panels = {"original": original, "damaged": damaged, "rejected pixels": found}
    save_panels({**panels, "repaired": repaired}, options.output)


if __name__ == "__main__":
    main()
