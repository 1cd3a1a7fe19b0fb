import numpy as np
import pytest
import tifffile

from firmware_bridge.cameras.settings import CameraSettings
from firmware_bridge.colour import Illuminant, angle_deg
from firmware_bridge.errors import InputError
from firmware_bridge.files.images import ReadOptions
from firmware_bridge.frames.encoding import encode_rgb
from firmware_bridge.opening import open_camera
from firmware_bridge.region import WHOLE
from firmware_bridge.simulator.replay import ReplayCamera
from tests.camera_checks import Watcher, cast_deg, mean_colour

COLOURS = {"2.raw": (0.2, 0.4, 0.3), "10.raw": (0.4, 0.4, 0.1)}
DUMPS = ReadOptions(black_level=64, format="SRGGB10_CSI2P", size=(64, 48))


@pytest.fixture
def folder(tmp_path):
    for name, colour in COLOURS.items():
        encode_rgb(np.full((48, 64, 3), colour), DUMPS.format).buffer.tofile(tmp_path / name)
    return tmp_path


def test_files_play_in_order_and_a_bad_one_is_only_a_problem(folder):
    (folder / "1.raw").write_bytes(b"short")
    camera = ReplayCamera(folder, DUMPS)
    watcher = Watcher(camera)
    while not camera.finished:
        camera.step()
    bad, *good = watcher.frames
    assert "too short" in bad.capture.problem
    assert angle_deg([mean_colour(frame.thumbnail) for frame in good], list(COLOURS.values())).max() < 0.1
    assert camera.take_picture(1).pixels.shape == (48, 64, 3)


def test_a_loop_never_ends_and_its_clock_keeps_rising(folder):
    camera = open_camera(CameraSettings(str(folder), loop=True, frame_rate=2), DUMPS)
    assert [camera.step().time_s for _ in range(5)] == [0, 0.5, 1, 1.5, 2]
    assert not camera.finished
    assert camera.identity.kind == "replay"


def test_a_linear_picture_is_not_corrected_for_shading_twice(tmp_path):
    light = Illuminant.from_rgb((0.3, 0.5, 0.2))
    tifffile.imwrite(tmp_path / "a.tiff", np.full((48, 64, 3), np.array(light) * 65535, np.uint16))
    camera = open_camera(CameraSettings(str(tmp_path), sensor="imx219"))
    camera.set_gains(light.gains)
    camera.step()
    assert cast_deg(camera.picture().pixels, WHOLE) < 0.5


def test_real_pi_files_replay(data):
    camera = ReplayCamera(
        data / "raw/imx296_rpicam_still_checkerboard.dng", loop=True, picture_size=(320, 240)
    )
    for _ in range(3):
        camera.step()
    assert camera.sensor.name == "imx296"
    assert cast_deg(camera.picture().pixels, WHOLE) < 10


@pytest.mark.parametrize(("source", "message"), [("", "no raw files"), ("missing", "there is no camera")])
def test_nothing_to_replay(tmp_path, source, message):
    with pytest.raises(InputError, match=message):
        open_camera(CameraSettings(str(tmp_path / source)))


def test_an_earlier_frame_can_still_be_shown(folder):
    camera = ReplayCamera(folder, DUMPS)
    first = camera.step()
    shown = camera.picture(first).pixels
    camera.step()
    assert (camera.picture().pixels != shown).any()
    np.testing.assert_array_equal(camera.picture(first).pixels, shown)
