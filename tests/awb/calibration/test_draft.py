"""The tuning file: what libcamera needs of it, and what must be left as it was."""

import json
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace

from awb.calibration.draft import Draft
from firmware_bridge.colour import Illuminant
from firmware_bridge.errors import InputError
from firmware_bridge.sensor import Sensor
from firmware_bridge.sensor.tuning import ZONES
from tests.calibration_bench import stock

FIXTURE = Path(__file__).parents[2] / "fixtures/tuning-v1.json"


def sections(draft):
    return {name: body for entry in json.loads(draft.encoded())["algorithms"] for name, body in entry.items()}


def mended_at_random(draft, seed, times):
    random = np.random.default_rng(seed)
    for _ in range(times):
        kelvin = random.choice([3000, 5000, random.uniform(2300, 8000)])
        draft = draft.with_shading(draft.tables_at(kelvin) * random.uniform(1, 1.5, (3, 1, 1)), kelvin, 1.0)
        draft = draft.with_matrix(0.9 * draft.sensor.to_srgb(kelvin) + 0.1 * np.eye(3), kelvin)
        if draft.sensor.locus:
            seen = Illuminant.from_rgb(draft.sensor.illuminant_at(kelvin) * random.uniform(0.95, 1.05, 3))
            draft = draft.with_white(seen, kelvin, 0.0)
    return draft


@pytest.mark.parametrize(
    ("name", "platform"), [("imx219", "vc4"), ("imx708", "pisp"), ("ov5647_noir", "vc4")]
)
def test_any_series_of_calibrations_leaves_a_file_that_libcamera_loads(name, platform):
    written = sections(mended_at_random(stock(name, platform)[1], 0, 4))
    alsc, points = written["rpi.alsc"], np.prod(ZONES[platform])
    for entries in (alsc["calibrations_Cr"], alsc["calibrations_Cb"], written["rpi.ccm"]["ccms"]):
        assert (np.diff([0, *(entry["ct"] for entry in entries)]) > 0).all()
    for entry in alsc["calibrations_Cr"] + alsc["calibrations_Cb"]:
        assert len(entry["table"]) == len(alsc["luminance_lut"]) == points
        assert np.multiply(entry["table"], alsc["luminance_lut"]).max() < 8
    assert alsc["n_iter"] == 0
    assert len(written["rpi.agc"]["metering_modes"]["centre-weighted"]["weights"]) in (15, 225)


@pytest.mark.parametrize("name", ["pisp/imx708", "vc4/imx477", "vc4/imx477_scientific", "pisp/imx219_noir"])
def test_every_other_section_of_a_real_tuning_is_kept(data, name):
    path = data / f"tuning/{name}.json"
    draft = Draft.of(Sensor.from_tuning(path))
    assert json.loads(draft.encoded()) == json.loads(path.read_text())
    before, after = sections(draft), sections(mended_at_random(draft, 1, 1))
    assert list(after)[: len(before)] == list(before)
    assert {key for key in after if after[key] != before.get(key)} <= {
        "rpi.alsc",
        "rpi.ccm",
        "rpi.awb",
        "rpi.nn.awb",
    }


def test_an_old_tuning_with_comments_and_a_formula_for_its_shading(tmp_path):
    (path := tmp_path / "old.json").write_text(
        '{ # mine\n "rpi.awb": {"bayes": 0,}, "rpi.alsc": {"corner_strength": 2}, "x.y": {"note": "é 1", "on": true}}'
    )
    written = sections(mended_at_random(Draft.of(Sensor.from_tuning(path)), 2, 1))
    assert written["x.y"] == {"note": "é 1", "on": True}
    assert "corner_strength" not in written["rpi.alsc"]


def test_no_files_name_makes_the_tuning_unreadable(tmp_path):
    draft = Draft.of(Sensor.from_tuning(FIXTURE))
    step = replace(draft.record.steps[0], files=("lamp 💡 [1, 2].dng", "a\x7f\n\udcff.dng"))
    (tmp_path / "a.json").write_bytes(draft.with_step(step).encoded())
    assert Draft.of(Sensor.from_tuning(tmp_path / "a.json")).record.steps[-1].files == (
        "lamp 💡 [1, 2].dng",
        "a???.dng",
    )


def test_the_first_versions_record_still_opens_and_a_later_one_is_refused():
    draft = Draft.of(Sensor.from_tuning(FIXTURE))
    assert [step.target for step in draft.record.steps] == ["field", "chart"]
    assert draft.record.lamps.keys() == {"shading", "matrix", "white"}
    with pytest.raises(InputError, match="later pi-awb"):
        Draft(
            draft.document | {"pi-awb": draft.document["pi-awb"] | {"format_version": 2}},
            "imx477",
            "new.json",
        )
