import json
import re
import subprocess
import sys
from functools import partial

import numpy as np
import pytest

from tests.labelled_shots import write_folder
from training import default
from training.cli import main
from training.paper import method

MEASURES = {"count", "mean", "median", "trimean", "best25", "worst25", "rms", "max"}
PAPER = ("--method", "paper-2d", "--growing", "none", "--kernel", "rbf")


@pytest.fixture
def train(capsys):
    def run(*arguments):
        assert main([*map(str, arguments), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return run


@pytest.fixture
def folder(tmp_path):
    write_folder(tmp_path / "mine")
    return tmp_path / "mine"


def test_synthesize_fit_and_evaluate(tmp_path, train):
    for name, scenes, seed in (("a", 6, 0), ("b", 1, 1)):
        pack = train(
            "synthesize",
            "-o",
            tmp_path / name / "p.npz",
            "--scenes",
            scenes,
            "--seed",
            seed,
            "--sensor",
            "imx708",
        )
    assert (pack["count"], pack["camera"]) == (81, "imx708")
    assert train("fit", tmp_path / "a", "-o", tmp_path / "m.onnx", *PAPER)["count"] == 486
    result = train("evaluate", tmp_path / "b", "--model", tmp_path / "m.onnx")
    assert result.keys() >= MEASURES
    assert result["mean"] < 8
    assert result["notes"] == []
    assert "stock AWB, our rendering" in result["baselines"]
    assert "flatters" in train("evaluate", tmp_path / "a", "--model", tmp_path / "m.onnx")["notes"][0]


@pytest.mark.parametrize(("protocol", "fits"), [("folds", 3), ("leave-one-out", 0)])
def test_cross_validation_tests_only_the_data(folder, tmp_path, train, protocol, fits):
    write_folder(tmp_path / "more", 4)
    result = train("cross-validate", folder, "--also", tmp_path / "more", "--protocol", protocol, *PAPER)
    assert result.keys() >= MEASURES
    assert (result["count"], len(result["fits"])) == (9, fits)
    assert all("more/camera" in fit["images"] for fit in result["fits"])


def test_the_default_method_serves_the_uncalibrated_folder_that_it_was_fitted_to(
    folder, tmp_path, train, monkeypatch
):
    assert "gets the grey world" in train("evaluate", folder)["notes"][-1]
    monkeypatch.setattr(default, "fit", partial(default.fit, effort=0.02))
    train("fit", folder, "-o", tmp_path / "m.onnx")
    result = train("evaluate", folder, "--model", tmp_path / "m.onnx")
    assert result["mean"] < result["baselines"]["white patch"]["mean"]


def test_the_report_stands_alone_and_keeps_names_as_text(folder, tmp_path, capsys):
    (folder / "shot0.tif").rename(folder / "<b>$x&.tif")
    table = folder / "labels.csv"
    table.write_text(table.read_text().replace("shot0", "<b>$x&"))
    assert (
        main(["fit", str(folder), "-o", f"{tmp_path}/m.onnx", "--report", f"{tmp_path}/r.html", *PAPER]) == 0
    )
    assert "best of the paper's grid" in capsys.readouterr().out
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;$x&amp;.tif" in page
    assert "grey edge" in page
    assert re.findall(r"(?:src|href)=.(.{11})", page) == ["data:image/"] * (2 + 3 * 9)


def test_an_interrupted_fit_leaves_the_old_model(folder, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    (tmp_path / "m.onnx").write_bytes(b"old")
    for module, name in ((method, "to_onnx"), (sys.modules["os"], "fsync")):
        with monkeypatch.context() as patch:
            patch.setattr(module, name, interrupt)
            assert main(["fit", str(folder), "-o", f"{tmp_path}/m.onnx", *PAPER]) == 130
        assert sorted(path.name for path in tmp_path.iterdir()) == ["m.onnx", "mine"]
        assert (tmp_path / "m.onnx").read_bytes() == b"old"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("fit few -o m.onnx", "too few images in few: 2 labelled"),
        ("cross-validate few", "too few images"),
        ("fit nowhere -o m.onnx", "does not exist"),
        ("fit mine -o mine/labels.csv", "ends in .onnx"),
        ("fit mine -o mine/labels.csv/m.onnx", "can't write in"),
        ("fit mine -o m.onnx --kernel rbf", "add --method paper-3d"),
        ("fit mine -o m.onnx --method paper-2d --kernel-parameter 2", "goes with --kernel"),
        ("fit mine -o m.onnx --method paper-2d --penalty nan", "above zero"),
        ("fit mine -o m.onnx --method paper-2d --growing 1,2", "is not like"),
        ("evaluate mine --sensor imx709", "unknown sensor"),
        ("evaluate mine --model mine/labels.csv", "not a usable model"),
        ("synthesize -o p.npz --sensor curves.csv", "is not a file"),
        ("paper mine", "does not exist"),
    ],
)
def test_bad_input_gets_one_line(folder, tmp_path, monkeypatch, capsys, arguments, message):
    write_folder(tmp_path / "few", 2)
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit) as exit_:
        sys.exit(main(arguments.split()))
    out, err = capsys.readouterr()
    assert exit_.value.code
    assert (out, err.count("\n")) == ("", 1)
    assert message in err


def test_help_imports_nothing_heavy():
    code = (
        "import atexit, sys; from training.cli import main;"
        "atexit.register(lambda: print({'numba', 'onnxruntime', 'sklearn'} & set(sys.modules))); main(['--help'])"
    )
    output = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "cross-validate" in output
    assert output.endswith("set()\n")


def test_the_papers_experiments_run_from_one_command(data, tmp_path, train):
    result = train(
        "paper", data, "--only", "table-2", "table-4", "--max-scenes", 8, "--figure", tmp_path / "f.svg"
    )
    assert [row["Histogram"] for row in result["table-2"]["rows"]] == ["2D", "3D"]
    papers, chosen = np.reshape([row["RMS angle"] for row in result["table-4"]["rows"]], (2, 2)).T
    assert (chosen < papers).all()
    assert b"<svg" in (tmp_path / "f.svg").read_bytes()
