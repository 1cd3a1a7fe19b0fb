import json

import numpy as np
import pytest
from PIL import Image

from awb.cli import main
from awb.scenes import SceneStore
from firmware_bridge.cameras.interface import CameraIdentity
from tests.scene_trials import framed, made_up_photograph


@pytest.fixture
def scenes(capsys):
    """Runs `awb scenes`, and gives its exit status, its JSON lines and its errors."""

    def run(*arguments):
        status = main(["scenes", *map(str, arguments), "--json"])
        out, err = capsys.readouterr()
        return status, [json.loads(line) for line in out.splitlines()], err

    return run


@pytest.fixture
def folder(tmp_path):
    """Two classes of six pictures, with a damaged one and a stray file."""
    for first, (name, light) in enumerate({"blue": (0.5, 1, 2), "röd 赤": (2, 1, 0.5)}.items()):
        (tmp_path / "in" / name).mkdir(parents=True)
        for index in range(6):
            pixels = 255 * made_up_photograph(10 * first + index, light) ** 0.45
            Image.fromarray(pixels.astype(np.uint8)).save(tmp_path / "in" / name / f"{index}.JPG")
    (tmp_path / "in" / "blue" / "cut.jpg").write_bytes(b"\xff\xd8\xff")
    (tmp_path / "in" / "notes.txt").write_text("stray")
    return tmp_path / "in"


@pytest.mark.parametrize(("method", "descriptors"), [("paper", 3), ("default", 8)])
def test_evaluate(scenes, folder, method, descriptors):
    picture = folder.parent / "confusion.png"
    status, [result], err = scenes("evaluate", folder, "--method", method, "-o", picture)
    assert (status, result["count"], len(result["descriptors"])) == (0, 12, descriptors)
    assert result["accuracy"] > 80
    assert np.sum(result["confusion"]) == 20 * 4
    assert list(result["classes"]) == ["blue", "röd 赤"]
    assert "cut.jpg" in err
    with Image.open(picture) as sheet:
        assert sheet.getpixel((115, 115))[0] < sheet.getpixel((160, 115))[0]  # the diagonal is darker


def test_evaluate_in_words(folder, capsys):
    assert main(["scenes", "evaluate", str(folder), "--splits", "1"]) == 0
    out = capsys.readouterr().out
    assert all(word in out for word in ("Accuracy 100.0%", "edges", "Precision", "röd 赤"))


def test_search_finds_a_resized_copy_first(scenes, folder):
    query, sheet = folder / "blue" / "2.JPG", folder.parent / "sheet.jpg"
    with Image.open(query) as picture:
        picture.resize((300, 225), Image.BICUBIC).save(folder / "copy.png")
    status, hits, err = scenes("search", query, folder, "--top", 6, "-o", sheet)
    assert (status, len(hits), hits[0]["file"]) == (0, 6, str(folder / "copy.png"))
    assert all("blue" in hit["file"] and hit["file"] != str(query) for hit in hits[1:])
    assert "cut.jpg" in err
    with Image.open(sheet) as picture:
        assert picture.size == (1000, 428)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["evaluate", "blue"], "2 or more classes"),
        (["evaluate", "nowhere"], "not a folder"),
        (["evaluate", ".", "-o", "out.pdf"], "use .jpg"),
        (["search", "blue/cut.jpg", "."], "damaged"),
        (["search", "blue/0.JPG", ".", "-o", "blue/1.JPG"], "somewhere else"),
        (["teach", "desk", "--profile", "warm", "blue/0.JPG"], "raw file"),
        (["teach", "desk", "blue/0.JPG", "--camera", "sim"], "--camera"),
        (["teach", "desk", "--camera", "sim", "--profile", "absent"], "no profile"),
        (["forget", "desk"], "no scene"),
    ],
)
def test_bad_input_gets_one_line(scenes, folder, monkeypatch, arguments, cause):
    monkeypatch.chdir(folder)
    status, lines, err = scenes(*arguments)
    assert (status, lines, err.count("\n")) == (1, [], 1)
    assert cause in err


def test_teach_recognise_list_and_forget_with_pictures(scenes, folder):
    status, taught, err = scenes("teach", "blue room", folder / "blue")
    assert (status, len(taught)) == (1, 6)
    assert "cut.jpg" in err
    _, answers, _ = scenes("recognise", folder / "blue" / "3.JPG", folder / "röd 赤" / "3.JPG")
    assert [answer["scene"] for answer in answers] == ["blue room", "unknown"]
    _, [listed], _ = scenes("list")
    assert (listed["scene"], listed["views"], listed["colour_space"]) == ("blue room", 6, "srgb")
    assert scenes("forget", "Blue Room")[0] == 0
    assert scenes("list")[1] == []


def test_a_name_that_two_cameras_know_is_forgotten_by_one_at_a_time(scenes):
    for model in ("imx219", "imx708"):
        SceneStore.of_camera(CameraIdentity("sim", model)).teach("desk", framed(made_up_photograph(0)))
    assert "--from 'sim imx219'" in scenes("forget", "desk")[2]
    assert scenes("forget", "desk", "--from", "sim imx219")[0] == 0
    assert [line["camera"] for line in scenes("list")[1]] == ["sim imx708"]


def test_teach_and_recognise_live(scenes):
    assert scenes("teach", "desk", "--camera", "sim")[:2] == (
        0,
        [{"file": None, "scene": "desk", "profile": None}],
    )
    assert scenes("recognise", "--camera", "sim")[1][0]["scene"] == "desk"


def test_a_scene_taught_from_a_raw_file_switches_the_live_loop(scenes, data, tmp_path):
    dng, config = data / "raw" / "imx296_rpicam_still_checkerboard.dng", tmp_path / "awb.toml"
    config.write_text("[profiles.lamp]\ntemperature_k = 3000\n")
    assert scenes("teach", "bench", dng, "--profile", "lamp", "--config", config)[0] == 0
    _, [answer], _ = scenes("recognise", "--camera", dng, "--loop", "--config", config)
    assert answer == {"file": None, "scene": "bench", "profile": "lamp"}
