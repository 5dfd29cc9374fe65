import doctest

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import median_filter
from sklearn.linear_model import LinearRegression

from examples import identify_face, inpaint, pictures, separate_clip
from truetaste.regression import AMRRRegressor, amrr, streaming
from truetaste.regression._solvers import alternation
from truetaste.regression._solvers.streaming import posterior


def save_all(images, folder):
    folder.mkdir(parents=True)
    for number, image in enumerate(images):
        Image.fromarray((255 * image.clip(0, 1)).astype(np.uint8)).save(folder / f"{number:02}.png")


def test_an_occluded_face_is_named_and_the_occlusion_outlined():
    people = identify_face.drawn_people(8)
    gallery = {name: images[1:] for name, images in people.items()}
    robust, plain = AMRRRegressor(fit_intercept=False), LinearRegression(fit_intercept=False)
    plain_right = 0
    for name, images in people.items():
        probe = identify_face.occlude(images[0])
        assert identify_face.identify(gallery, probe, robust)[0] == name
        changed = np.abs(probe - images[0]).ravel() > 0.1
        assert np.mean(robust.inlier_mask_ != changed) > 0.9
        plain_right += identify_face.identify(gallery, probe, plain)[0] == name
    assert plain_right <= 4


def test_inpainting_beats_a_median_filter():
    original = pictures.portrait()[60:150, 60:150]
    damaged = inpaint.damage(original, np.random.default_rng(0))
    repaired, plain = inpaint.inpaint(damaged)[0], median_filter(damaged, 3)
    quality = inpaint.peak_signal_to_noise
    assert quality(repaired, original) > quality(plain, original) > quality(damaged, original)


def test_a_clip_comes_apart_where_an_svd_leaves_ghosts():
    clip, truth = separate_clip.drawn_clip()
    background, moving = separate_clip.separate(clip)
    assert np.abs(background - truth).mean() < 0.003
    assert np.mean(moving == (np.abs(clip - truth) > 0.04)) > 0.99
    assert np.abs(separate_clip.plain_background(clip) - truth).mean() > 0.02


def test_the_examples_take_the_users_own_images(tmp_path, capsys):
    for name, images in identify_face.drawn_people(3).items():
        save_all(images, tmp_path / "people" / name)
    save_all(separate_clip.drawn_clip(12)[0][:, 20:50, :30], tmp_path / "frames")
    for example, option, source in [
        (identify_face, "--folder", "people"),
        (separate_clip, "--folder", "frames"),
        (inpaint, "--image", "frames/03.png"),
    ]:
        output = tmp_path / f"{example.__name__}.png"
        example.main([option, str(tmp_path / source), "--output", str(output)])
        assert np.asarray(Image.open(output)).std() > 10
    assert "AM-RR: 3 of 3" in capsys.readouterr().out


@pytest.mark.parametrize("module", [alternation, amrr, posterior, streaming])
def test_the_docstrings_examples_run(module):
    failed, attempted = doctest.testmod(module)
    assert attempted
    assert not failed
