import numpy as np
import pytest

from awb.estimation.models.default_model import Settings, Stage
from firmware_bridge.colour import log_chroma
from tests.labelled_shots import shots
from training.default import views
from training.default.alterations import paint
from training.default.distractions import KINDS
from training.default.shapes import COUNT, shapes
from training.shots import with_label_whites


def grey_walls(monkeypatch):
    """A maker of views whose every cell has the colour of the light, with nothing else to change that."""
    for name in ("JOINED", "NOISY", "CLIPPED", "OVEREXPOSED"):
        monkeypatch.setattr(views, name, 0)
    (part,) = with_label_whites([shots()])
    part = part.subset(np.arange(len(part)))
    part.thumbnails[:] = [np.full((40, 48, 3), light, np.float32) for light in part.illuminants]
    return views.ViewMaker([part], Settings(stages=(Stage(64, 4),)), np.random.default_rng(0))


def departures(drawn):
    """For each view, the log-chroma of its cells less that of its label."""
    for picture, matrix, light in zip(drawn.pictures, drawn.to_common, drawn.lights, strict=True):
        yield log_chroma((picture @ matrix.T).clip(1e-9)).reshape(-1, 2) - light


def test_a_relit_view_has_the_light_of_its_label(monkeypatch):
    drawn = grey_walls(monkeypatch).draw(300, 64, views.Mix(distracted=0, twinned=0.5))
    assert len(np.unique(drawn.lights.round(3), axis=0)) > 40
    assert max(abs(own).max() for own in departures(drawn)) < 0.01
    assert not drawn.others.any()


def test_a_window_has_the_share_and_the_warmth_of_its_label(monkeypatch):
    monkeypatch.setattr(views, "KINDS", {next(iter(KINDS)): 1.0})
    monkeypatch.setattr(views, "CROSSTALK", np.zeros((3, 3)))
    drawn = grey_walls(monkeypatch).draw(100, 64, views.Mix(distracted=1))
    for own, (share, gap) in zip(departures(drawn), drawn.others, strict=True):
        warmths = own @ views.WARMTH
        assert warmths[abs(warmths).argmax()] == pytest.approx(gap, abs=0.02)
        assert np.mean(warmths / gap > 0.5) == pytest.approx(share, abs=0.08)


@pytest.mark.parametrize("kind", KINDS)
def test_every_distraction_leaves_a_valid_picture(monkeypatch, kind):
    monkeypatch.setattr(views, "KINDS", {kind: 1.0})
    pictures = grey_walls(monkeypatch).draw(40, 32, views.Mix(distracted=1)).pictures
    assert all(np.isfinite(picture).all() and picture.min() >= 0 for picture in pictures)
    assert (
        sum(np.ptp(picture[..., 1]) > 0 or picture[0, 0].sum() != pytest.approx(1) for picture in pictures)
        > 30
    )


def test_shapes_cover_the_share_that_their_place_says():
    np.testing.assert_allclose(shapes().sharp.mean(axis=(1, 2)), np.arange(COUNT) / COUNT, atol=0.03)


@pytest.mark.parametrize("opaque", [True, False])
def test_painting_matches_numpy(opaque):
    rng = np.random.default_rng(0)
    picture, texture = rng.random((2, 8, 8, 3), np.float32)
    cover, colouring = rng.random((8, 8), np.float32), rng.standard_normal((3, 4), np.float32)
    layer = np.maximum(texture @ colouring[:, :3].T + colouring[:, 3], 0)
    expected = picture * (1 - opaque * cover[..., None]) + cover[..., None] * layer
    paint(picture, cover, texture, colouring, opaque)
    np.testing.assert_allclose(picture, expected, atol=1e-5)
