"""Separate what moves in a clip from its background.

With a frame a row, a still scene under changing light is a matrix of low rank, and whatever
passes through it is sparse.
"""

import argparse
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter
from sklearn.decomposition import TruncatedSVD

from examples.pictures import Picture, read_folder, save_panels
from truetaste.regression import LowRankPlusSparse

HEIGHT, WIDTH, RANK = 60, 80, 2


def drawn_clip(n_frames: int = 60) -> tuple[Picture, Picture]:
    """People crossing a street while a lamp comes on, and the same frames without them."""
    rng = np.random.default_rng(0)
    down, across = np.indices((HEIGHT, WIDTH))
    houses = down > rng.integers(6, 24, WIDTH // 10)[across // 10]
    windows = (down % 8 > 4) & (across % 5 > 2)
    street = np.where(houses, 0.45 + 0.25 * windows, 0.85)
    street[44:] = 0.55 + 0.4 * gaussian_filter(rng.standard_normal((HEIGHT - 44, WIDTH)), 1.5)
    lamp = street * np.exp(-(np.hypot(down - 38, across - 60) ** 2) / 500)
    time = np.linspace(0, 1, n_frames)[:, None, None]
    background = (1 - 0.35 * time) * street + 0.6 * time**2 * lamp
    clip = background.copy()
    for start, speed, feet, shade in (-5, 70, 52, 0.05), (85, -90, 57, 1.0), (15, 55, 48, 0.1):
        aside = across - start - speed * time
        body = np.hypot(aside / 4, (down - feet + 10) / 10) < 1
        clip[body | (np.hypot(aside, down - feet + 23) < 3.2)] = shade
    return clip + 0.01 * rng.standard_normal(clip.shape), background


def separate(clip: Picture) -> tuple[Picture, np.ndarray]:
    """The background of each frame, and a mask of what moves."""
    parts = LowRankPlusSparse(RANK).fit(clip.reshape(len(clip), -1))
    return parts.low_rank_.reshape(clip.shape), ~parts.inlier_mask_.reshape(clip.shape)


def plain_background(clip: Picture) -> Picture:
    svd = TruncatedSVD(RANK, random_state=0)
    return svd.inverse_transform(svd.fit_transform(clip.reshape(len(clip), -1))).reshape(clip.shape)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, help="the frames of a clip from a fixed camera")
    parser.add_argument("--output", type=Path, default=Path("clip.png"))
    options = parser.parse_args(arguments)
    clip, truth = (read_folder(options.folder, 2 * WIDTH), None) if options.folder else drawn_clip()
    background, moving = separate(clip)
    plain = plain_background(clip)
    if truth is not None:
        for label, found in ("truncated SVD", plain), ("low rank plus sparse", background):
            print(f"{label}: background off by {np.sqrt(np.mean((found - truth) ** 2)):.4f}")
    clips = {"frame": clip, "truncated SVD": plain, "low rank": background, "sparse": moving}
    save_panels({title: frames[len(clip) // 4] for title, frames in clips.items()}, options.output)


if __name__ == "__main__":
    main()
