import numpy as np
import pytest

from firmware_bridge.colour import angle_deg
from firmware_bridge.errors import InputError
from firmware_bridge.sensor import Sensor
from firmware_bridge.simulator.spectra import Spectra
from tests.labelled_shots import CURVES, LIGHTS, SURFACES, shots
from training.spectra_files import read_sensor_curves, read_spectra
from training.synthesis import synthesize

SENSOR = Sensor.uncalibrated()
CLEAN = "wavelength_nm,R,G,B\n400,0,0.25,1\n550,0.5,1,0.25\n700,1,0,0\n"


def test_grey_surfaces_show_the_light_that_the_spectra_integrate_to():
    grey = Spectra(np.array([400.0, 700.0]), ("grey",), np.full((1, 2), 0.4))
    data = synthesize(2, grey, LIGHTS, CURVES, SENSOR, 0)
    expected = np.tile(LIGHTS.curves @ CURVES.curves.T, (2, 1))
    assert angle_deg(data.illuminants, expected).max() < 0.01
    assert angle_deg(np.mean(data.thumbnails, axis=(1, 2)), expected).max() < 0.3


def test_a_scene_keeps_to_one_fold_and_a_seed_repeats():
    assert shots(3).folds.tolist() == [0] * 6 + [1] * 6 + [2] * 6
    np.testing.assert_array_equal(
        synthesize(3, SURFACES, LIGHTS, CURVES, SENSOR, 0).thumbnails, shots(3).thumbnails
    )
    assert not np.array_equal(shots(3, seed=1).thumbnails, shots(3).thumbnails)
    assert 0 < np.min(shots().thumbnails) < np.max(shots().thumbnails) < 1


def test_impossible_requests_are_refused():
    with pytest.raises(InputError, match="at most 41,666 scenes"):
        synthesize(10**6, SURFACES, LIGHTS, CURVES, SENSOR, 0)
    red = Spectra(np.array([640.0, 660.0]), ("darkroom",), np.ones((1, 2)))
    with pytest.raises(InputError, match="darkroom leaves a channel dark"):
        synthesize(1, SURFACES, red, CURVES, SENSOR, 0)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeffMeasured in May\n\n" + CLEAN.replace(",", ";").replace(".", ","),
        "Blue,Wavelength (nm),Green,Red,Remarks\n0,700,−0.001,1,checked\n0.25,550,1,0.5\n1,400,0.25,0",
    ],
)
def test_spectra_read_the_same_however_they_were_saved(tmp_path, text):
    (tmp_path / "a.csv").write_text(text, encoding="utf-8")
    sensor = read_sensor_curves(tmp_path / "a.csv")
    assert sensor.wavelengths_nm.tolist() == [400, 550, 700]
    assert sensor.curves.tolist() == [[0, 0.5, 1], [0.25, 1, 0], [1, 0.25, 0]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "550,1,1,1", "line 5: 550 nm is a duplicate of line 3"),
        (CLEAN + "0.6,1,1,1", "line 5: .* give nanometres"),
        (CLEAN + "600,1,,1", "line 5: G is empty"),
        (CLEAN + "600,1,-1,1", "line 5: G is not positive"),
        (CLEAN.replace("700", "600"), "spans only 400 to 600"),
        (CLEAN.replace("G", "Y"), "not a sensor's curves"),
    ],
)
def test_faulty_spectra_are_named(tmp_path, text, message):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_sensor_curves(tmp_path / "a.csv")


def test_the_papers_spectra(data):
    assert len(read_spectra(data / "spectra/surfaces/sfu_1995.csv")) == 1995
    assert len(read_spectra(data / "spectra/lights/sfu_102.csv")) == 102
    assert len(read_spectra(data / "spectra/lights/ies_tm30_318.csv")) == 318
    assert all(len(read_sensor_curves(path)) == 3 for path in (data / "spectra/sensors").glob("*.csv"))
