import numpy as np
import pytest

from firmware_bridge.errors import InputError
from firmware_bridge.simulator import spectra
from firmware_bridge.simulator.spectra import Spectra


@pytest.fixture(scope="module")
def observer():
    curves = spectra._colour_science().MSDS_CMFS["CIE 1931 2 Degree Standard Observer"]
    return Spectra(curves.wavelengths, ("X", "Y", "Z"), curves.values.T)


@pytest.mark.parametrize(
    ("name", "published_xy"),
    [("tungsten", (0.4476, 0.4074)), ("cloudy", (0.3128, 0.3292)), ("FLUORESCENT", (0.3721, 0.3751))],
)
def test_lights_have_their_published_chromaticity(observer, name, published_xy):
    xyz = spectra.light_colours(spectra.built_in_lights().select(name), observer)[0]
    assert xyz[:2] / xyz.sum() == pytest.approx(published_xy, abs=5e-4)


@pytest.mark.filterwarnings("ignore:Aligning")
def test_rendering_agrees_with_colour_science(observer):
    colour, light = spectra._colour_science(), spectra.cie_lamps().select("LED-B3")
    ours = spectra.render(light, spectra.colour_checker(), observer)[0]
    ours *= 100 / spectra.light_colours(light, observer)[0, 1]
    for name in ("dark skin", "blue", "yellow"):
        patch = colour.SDS_COLOURCHECKERS["ColorChecker N Ohta"][name]
        theirs = colour.sd_to_XYZ(patch, illuminant=colour.SDS_ILLUMINANTS["LED-B3"])
        assert ours[spectra.colour_checker().names.index(name)] == pytest.approx(theirs, abs=0.15)


def test_a_narrow_line_between_a_sensors_samples_is_still_seen():
    line = Spectra(np.array([531.0, 532.0, 533.0]), ("laser",), np.array([[0.0, 1.0, 0.0]]))
    red, green, blue = spectra.light_colours(line, spectra.built_in_sensor())[0]
    assert green > 5 * max(red, blue) > 0


def test_only_a_sensor_without_its_filter_sees_infrared_and_sees_it_grey():
    lamp, filtered = spectra.built_in_lights().select("infrared"), spectra.built_in_sensor()
    seen = spectra.light_colours(lamp, spectra.without_ir_filter(filtered))[0]
    assert seen == pytest.approx([seen[1]] * 3, rel=0.01)
    assert spectra.light_colours(lamp, filtered).max() < 1e-4 * seen[1]


def test_resampling_ends_in_zero_or_holds_the_last_value():
    ramp, grid = Spectra(np.array([400.0, 500.0]), ("a",), np.array([[1.0, 3.0]])), np.array([300, 450, 600])
    assert ramp.resampled(grid).curves.tolist() == [[0, 2, 0]]
    assert ramp.resampled(grid, outside=None).curves.tolist() == [[1, 2, 3]]


def test_an_unknown_name_gets_the_nearest():
    with pytest.raises(InputError, match="try tungsten"):
        spectra.built_in_lights().select("tungstan")
