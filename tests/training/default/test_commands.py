import json
from dataclasses import replace

import numpy as np
import pytest

from awb.estimation.estimator import load_predictor
from awb.estimation.models.model_file import DEFAULT_MODEL
from firmware_bridge.sensor import Sensor
from tests.labelled_shots import shots
from training.cli import main
from training.datasets import load
from training.default.adapt import adapt
from training.evaluation import predict
from training.metrics import errors_deg
from training.packs import write_pack
from training.shots import sample_of, with_label_whites

PAPER_MODEL = DEFAULT_MODEL.parents[3] / "tests/fixtures/paper-v1.onnx"


def miscalibrated(part):
    return replace(part, sensor=Sensor.from_white(np.multiply(part.sensor.white, [1.15, 1, 1.1])))


def test_adapting_helps_on_other_scenes_and_leaves_other_cameras_alone(data):
    (part,) = load([data / "photos/nus8/SonyA57.npz"])
    unit, shipped = miscalibrated(part), load_predictor(DEFAULT_MODEL)
    model = load_predictor(adapt(sample_of([unit.subset(unit.folds == 0)], 20, 0), DEFAULT_MODEL))
    test = unit.subset(unit.folds != 0)
    assert (
        errors_deg(predict(model, test), test).mean() < 0.85 * errors_deg(predict(shipped, test), test).mean()
    )
    np.testing.assert_array_equal(predict(model, part), predict(shipped, part))


def test_a_camera_without_a_calibration_is_adapted_and_then_served(data, tmp_path, capsys):
    (part,) = load([data / "photos/nus8/SonyA57.npz"])
    part, model = replace(part, sensor=Sensor.uncalibrated("mine")), tmp_path / "mine.onnx"
    write_pack(tmp_path / "few.npz", sample_of([part.subset(part.folds == 0)], 20, 0)[0])
    assert main(["adapt", str(tmp_path / "few.npz"), "-o", str(model), "--json"]) == 0
    record = json.loads(capsys.readouterr().out)
    assert record["after_deg"] < record["before_deg"]
    test = part.subset(part.folds != 0)
    adapted, grey_world = (
        errors_deg(predict(own, test), test).mean() for own in (load_predictor(model), None)
    )
    assert adapted < 0.6 * grey_world


def test_a_model_that_validates_worse_is_not_written(tmp_path, capsys):
    part = replace(shots(4), sensor=Sensor.named("imx708", "pisp"))
    lights = predict(None, part) * np.where(part.folds[:, None] == 0, [1.1, 1, 0.9], [0.97, 1, 1.03])
    write_pack(tmp_path / "pack.npz", replace(part, illuminants=lights))
    (model := tmp_path / "mine.onnx").write_text("an earlier model")
    assert main(["adapt", str(tmp_path / "pack.npz"), "-o", str(model)]) == 1
    assert "would not help" in capsys.readouterr().err
    assert model.read_text() == "an earlier model"


@pytest.mark.parametrize(
    ("parts", "model", "cause"),
    [
        (lambda: [shots().subset(range(5))], DEFAULT_MODEL, "at least 6"),
        (lambda: [shots(), miscalibrated(with_label_whites([shots()])[0])], DEFAULT_MODEL, "several cameras"),
        (lambda: [shots()], PAPER_MODEL, "only a default"),
    ],
)
def test_what_can_not_be_adapted_is_refused(parts, model, cause):
    with pytest.raises(ValueError, match=cause):
        adapt(parts(), model)


def test_assess_makes_every_table(data, tmp_path, capsys, monkeypatch):
    trained_on = []

    def fit(training, seed):
        trained_on.append({(part.set_name, fold) for part in training for fold in part.folds.tolist()})
        return DEFAULT_MODEL.read_bytes()

    monkeypatch.setattr("training.default.assessment.fit", fit)
    monkeypatch.setattr("training.default.behaviour.ADAPTING_DRAWS", 1)
    monkeypatch.setattr("training.default.carried.SENSORS", ("imx708",))
    monkeypatch.setattr("training.default.cluttered.EVERY", 2)
    monkeypatch.setattr("training.default.lamps.SENSORS", ("imx708",))
    for name in ("nus8/SonyA57.npz", "intel_tau/NikonD810.npz"):
        pack = dict(np.load(data / "photos" / name))
        few = {
            key: pack[key][:: len(pack["fold"]) // 40] for key in ("images", "illuminant", "fold", "names")
        }
        (tmp_path / "photos" / name).parent.mkdir(parents=True)
        np.savez(tmp_path / "photos" / name, **pack | few)
    options = [
        "--spectra",
        data / "spectra",
        "--each-fold",
        "--two-lights",
        data / "more_photos/mimo_lab",
        "--failures",
        tmp_path / "worst.png",
        "--models",
        tmp_path,
        "--json",
    ]
    assert main(["assess", *map(str, [tmp_path / "photos", *options])]) == 0

    tables = json.loads(capsys.readouterr().out)
    assert len(tables) == 10
    assert all(tables.values())
    assert (tmp_path / "worst.png").read_bytes().startswith(b"\x89PNG")
    everything = {(name, fold) for name in ("intel_tau", "nus8") for fold in range(3)}
    held_out = [sorted(everything - own) for own in trained_on]
    assert held_out == [
        *([(name, fold) for fold in range(3)] for name in ("nus8", "intel_tau")),
        *([("intel_tau", fold), ("nus8", fold)] for fold in range(3)),
    ]
    assert all(row["Moves the answer"] < 1 for row in tables["The same scene"])
    in_view = {row["In view"]: row for row in tables["With something in view"]}
    assert np.median([row["Mean"] for row in in_view.values()]) < 3
    said = (float(in_view[name]["Two lights"][:-1]) for name in ("A window, 25%", "Nothing, by lamplight"))
    assert next(said) > next(said) + 30
    assert all(row["Ours"] < row["Stock AWB at 400 lux"] for row in tables["In a Pi sensor's colours"])
    photographs, _ = tables["Under 251 LED and fluorescent lamps"]
    assert photographs["Ours"] < 2 / 3 * photographs["Stock AWB"]
