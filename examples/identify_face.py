"""Name the person in a partly hidden photograph.

The probe is written as a combination of gallery images, each pixel being one row of the
regression. The weights name the person, and the rejected rows outline what hid them.
"""

import argparse
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter
from sklearn.linear_model import LinearRegression

from examples.pictures import Picture, read_folder, save_panels
from truetaste.regression import AMRRRegressor

HEIGHT, WIDTH = 56, 46


def drawn_person(rng: np.random.Generator, n_images: int) -> Picture:
    """A made-up face, lit from a different side in each image."""
    down, across = np.mgrid[-1 : 1 : HEIGHT * 1j, -1 : 1 : WIDTH * 1j]

    def blob(x: float, y: float, width: float, height: float) -> Picture:
        return np.exp(-(((np.abs(across) - x) / width) ** 2) - ((down - y) / height) ** 2)

    jaw, eyes_apart, eye_line, nose, mouth, fringe = 1 + 0.04 * rng.standard_normal(6)
    inside = np.clip(1 - (across / (0.85 * jaw)) ** 2 - (down / 0.97) ** 2, 0, None)
    depth = np.sqrt(inside) + 0.25 * blob(0, 0.1, 0.13 * nose, 0.22 * nose)
    depth -= 0.1 * blob(0.33 * eyes_apart, -0.2 * eye_line, 0.2, 0.12)
    skin = 0.85 + 0.3 * gaussian_filter(rng.standard_normal((HEIGHT, WIDTH)), 3)
    skin *= 1 - 0.9 * blob(0.33 * eyes_apart, -0.2 * eye_line, 0.11, 0.055)
    skin *= 1 - 0.7 * blob(0.35 * eyes_apart, -0.37 * eye_line, 0.19, 0.035)
    skin *= 1 - 0.6 * blob(0, 0.52 * mouth, 0.28 * mouth, 0.05)
    skin *= (1 - 0.75 / (1 + np.exp(25 * (down + 0.65 * fringe - 0.3 * across**2)))) * (inside > 0)
    slopes = np.gradient(gaussian_filter(depth, 1), 2 / HEIGHT, 2 / WIDTH)
    normals = np.stack([-slopes[0], -slopes[1], np.ones_like(depth)])
    lights = np.c_[rng.uniform(-0.7, 0.7, (n_images, 2)), np.ones(n_images)]
    lights /= np.linalg.norm(lights, axis=1, keepdims=True)
    shading = np.tensordot(lights, normals / np.linalg.norm(normals, axis=0), 1).clip(0)
    return skin * (0.15 + 0.85 * shading) + 0.01 * rng.standard_normal(shading.shape)


def drawn_people(n_people: int = 12, n_images: int = 6) -> dict[str, Picture]:
    rng = np.random.default_rng(0)
    return {f"person {number + 1}": drawn_person(rng, n_images) for number in range(n_people)}


def occlusion(shape: tuple[int, ...]) -> np.ndarray:
    """Where dark glasses and a scarf go: about a third of the image."""
    down, across = np.mgrid[-1 : 1 : shape[0] * 1j, -1 : 1 : shape[1] * 1j]
    glasses = np.hypot((np.abs(across) - 0.35) / 0.3, (down + 0.2) / 0.18) < 1
    return glasses | ((down > 0.45 - 0.1 * across**2) & (np.abs(across) < 0.85))


def occlude(image: Picture) -> Picture:
    down, across = np.indices(image.shape)
    stripes = ((down + across) // 4 % 2) * (down > len(image) / 2)
    return np.where(occlusion(image.shape), stripes, image)


def identify(gallery: dict[str, Picture], probe: Picture, regressor) -> tuple[str, Picture]:
    """The person whose images make up most of the fit, and the fit as an image."""
    owners = np.array([name for name, images in gallery.items() for _ in images])
    pixels = np.concatenate(list(gallery.values())).reshape(len(owners), -1).T
    weights = regressor.fit(pixels, probe.ravel()).coef_
    name = max(gallery, key=lambda name: np.sum(pixels @ (weights * (owners == name))))
    return name, regressor.predict(pixels).reshape(probe.shape)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, help="a subfolder of aligned photographs a person")
    parser.add_argument("--output", type=Path, default=Path("face.png"))
    options = parser.parse_args(arguments)
    if options.folder:
        folders = (path for path in sorted(options.folder.iterdir()) if path.is_dir())
        people = {folder.name: read_folder(folder, HEIGHT) for folder in folders}
    else:
        people = drawn_people()
    if len({images.shape[1:] for images in people.values()}) != 1:
        parser.error("the folder needs a subfolder a person, and images all of one shape")

    gallery = {name: images[1:] for name, images in people.items()}
    probes = {name: occlude(images[0]) for name, images in people.items()}
    robust = AMRRRegressor(fit_intercept=False)
    shown, panels = list(people)[-1], {}
    panels[f"probe: {shown}"] = probes[shown]
    for label, regressor in (
        ("least squares", LinearRegression(fit_intercept=False)),
        ("AM-RR", robust),
    ):
        found = {name: identify(gallery, probe, regressor) for name, probe in probes.items()}
        n_right = sum(name == guess for name, (guess, _) in found.items())
        print(f"{label}: {n_right} of {len(probes)} named rightly")
        panels[f"{label}: {found[shown][0]}"] = found[shown][1]
    panels["rejected pixels"] = ~robust.inlier_mask_.reshape(probes[shown].shape)
    save_panels(panels, options.output)


if __name__ == "__main__":
    main()
