from pathlib import Path

import numpy as np
import pytest

from firmware_bridge.errors import InputError
from tests.labelled_shots import shots
from training import packs
from training.datasets import load
from training.metrics import errors_deg, score
from training.packs import read_pack, write_pack

FIXTURE = Path(__file__).parents[1] / "fixtures" / "pack-v1.npz"


def test_a_pack_comes_back_as_it_was_written(tmp_path):
    write_pack(tmp_path / "a.npz", shots())
    again = read_pack(tmp_path / "a.npz")
    np.testing.assert_allclose(again.thumbnails, shots().thumbnails, atol=1e-5)
    np.testing.assert_allclose(again.illuminants, shots().illuminants)
    assert (again.folds.tolist(), again.keys.tolist()) == (shots().folds.tolist(), shots().keys.tolist())


def test_a_stored_pack_opens_with_its_cameras_calibration():
    pack = read_pack(FIXTURE)
    assert (len(pack), pack.sensor.name, pack.thumbnails[0].shape) == (2, "imx708", (16, 24, 3))
    assert pack.sensor.locus


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"fold": None}, "lacks fold"),
        ({"format_version": 2}, "too new"),
        ({"images": np.zeros((2, 4, 4))}, "images must be"),
        ({"illuminant": np.ones((3, 3))}, "illuminant must be"),
        ({"illuminant": np.zeros((2, 3))}, "above zero"),
        ({"white_level": np.nan}, "white_level must be"),
        ({"camera": ["imx708", "imx219"]}, "camera must be one name"),
        ({"names": ["one"]}, "one name for each"),
        ({"names": np.array([{}, {}])}, "allow_pickle"),
    ],
)
def test_a_broken_pack_is_named(tmp_path, changes, cause):
    arrays = dict(np.load(FIXTURE)) | changes
    np.savez(tmp_path / "a.npz", **{key: value for key, value in arrays.items() if value is not None})
    with pytest.raises(InputError, match=f"a.npz is not a usable pack.*{cause}"):
        read_pack(tmp_path / "a.npz")


@pytest.mark.parametrize("camera", [b"imx708", ["imx708"]])
def test_a_cameras_name_brings_its_calibration_however_it_was_stored(tmp_path, camera):
    np.savez(tmp_path / "a.npz", **dict(np.load(FIXTURE)) | {"camera": camera})
    assert read_pack(tmp_path / "a.npz").sensor.locus


def test_truncated_and_oversized_packs_are_refused(tmp_path, monkeypatch):
    (tmp_path / "a.npz").write_bytes(FIXTURE.read_bytes()[:1000])
    with pytest.raises(InputError, match="copy it again"):
        read_pack(tmp_path / "a.npz")
    np.savez_compressed(tmp_path / "b.npz", images=np.zeros(10**6))
    monkeypatch.setattr(packs, "MAX_PACK_BYTES", 10**5)
    with pytest.raises(InputError, match="unpacks to more"):
        read_pack(tmp_path / "b.npz")


def test_a_pack_is_loaded_once_however_often_it_is_named(tmp_path):
    for name in ("a", "b"):
        write_pack(tmp_path / "set" / f"{name}.npz", shots(1, camera=name))
    assert [part.title for part in load([tmp_path, tmp_path / "set/../set/a.npz"])] == ["set/a", "set/b"]
    assert [part.title for part in load([tmp_path], without=[tmp_path / "set/a.npz"])] == ["set/b"]


@pytest.mark.parametrize("platform", ["pisp", "vc4"])
def test_pi_labels_lie_on_their_scaled_curves(data, platform):
    sets = load([data / f"photos/raspberry_pi_{platform}"])
    assert {(part.family, part.sensor.platform, part.lacks_tint) for part in sets} == {
        ("raspberry_pi", platform, True)
    }
    assert max(errors_deg(part.illuminants, part).max() for part in sets) < 0.01
    if platform == "pisp":
        assert score([part.stock_illuminants for part in sets], sets).mean == pytest.approx(1.84, abs=0.01)
