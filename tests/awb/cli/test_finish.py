"""`awb estimate --smooth`, from files to pictures and films."""

import json
import os
from datetime import timedelta

import av
import numpy as np
import pytest
from PIL import Image

from awb.cli import main
from firmware_bridge.files.exif import read_exposure
from tests.photographs import view
from tests.timelapses import (
    NOON,
    colours,
    levels,
    rms_step,
    with_subject,
    write_jpegs,
    write_our_dng,
    write_raws,
)

SCENE = view().image[::2, ::2][:192, :256] * 0.6
BUSY = [with_subject(SCENE, n, SCENE[::-1], 0.6) for n in range(24)]


@pytest.fixture
def estimate(capsys):
    def estimate(*arguments):
        status = main(["estimate", "--json", "-j", "2", *map(str, arguments)])
        out, err = capsys.readouterr()
        return status, [json.loads(line) for line in out.splitlines()], err

    return estimate


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_raw_flicker_goes_under_a_passing_subject_and_a_lamp_stays(estimate, tmp_path):
    lamp = -1.0 * (np.arange(24) >= 14)
    shots = write_raws(tmp_path / "shots", BUSY, lamp + np.random.default_rng(0).uniform(-0.15, 0.15, 24))
    assert estimate(shots, "--smooth", "-o", tmp_path / "out")[0] == 0
    steps = np.diff(levels(tmp_path / "out")[:, 1])
    assert steps[13] == pytest.approx(-1, abs=0.15)
    assert np.sqrt(np.mean(np.delete(steps, 13) ** 2)) < np.log2(1.01)


def test_dusk_does_not_end_in_black_unless_asked(estimate, tmp_path):
    shots = write_raws(tmp_path / "shots", [SCENE] * 16, np.linspace(0, -6, 16), bits=16)
    falls = []
    for more in ([], ["--lift", 0], ["--lift", 1]):
        estimate(shots, "--smooth", "-o", tmp_path / "out", *more)
        green = levels(tmp_path / "out")[:, 1]
        falls.append(green[0] - green[-1])
    assert falls == pytest.approx([3, 6, 0], abs=0.8)


def test_jpegs_lose_their_jumps_and_originals_stay(estimate, tmp_path):
    random = np.random.default_rng(0)
    jumps = random.uniform(-0.2, 0.2, (24, 1)) + random.uniform(-0.1, 0.1, (24, 3))
    shots = write_jpegs(tmp_path / "shots", BUSY, view().light, jumps)
    originals = contents(shots)
    status, results, err = estimate(shots, "--smooth", "-o", tmp_path / "out")
    assert (status, "corrections" in err, results[0]["correction"], contents(shots)) == (
        0,
        True,
        True,
        originals,
    )
    before, after = levels(shots), levels(tmp_path / "out")
    assert rms_step(after[:, 1]) < 0.2 * rms_step(before[:, 1])
    assert rms_step(colours(after)) < 0.2 * rms_step(colours(before))


def test_results_beside_their_jpegs_are_not_taken_for_shots_and_keep_their_exif(estimate, tmp_path):
    exif = Image.Exif()
    exif.update({274: 6, 272: "Mine", 306: "2026:06:01 12:00:00"})
    for n in range(3):
        Image.fromarray((400 * SCENE).astype(np.uint8)).save(tmp_path / f"{n}.JPG", exif=exif)
    for _ in range(2):
        assert len(estimate(tmp_path, "--smooth", "-o", tmp_path, "--plot", tmp_path / "a-plot.png")[1]) == 3
    result = Image.open(tmp_path / "0-balanced.jpg")
    assert (len(contents(tmp_path)), result.size, result.getexif().get(274, 1)) == (7, (192, 256), 1)
    assert read_exposure(tmp_path / "0-balanced.jpg")._replace(model=None) == (NOON, *[None] * 5)


def test_a_film_has_every_good_shot_in_its_colours_and_can_be_made_again(estimate, tmp_path):
    shots, film = write_raws(tmp_path / "shots", [SCENE] * 6, [0] * 6), tmp_path / "a:film.mp4"
    (shots / "0002.dng").write_bytes((shots / "0002.dng").read_bytes()[:5000])
    estimate(shots, "--smooth", "-o", tmp_path / "out")
    for _ in range(2):
        status, results, err = estimate(shots, "--smooth", "-o", film, "--fps", 10)
    assert (status, len(results), err.count("\n")) == (1, 5, 1)
    with av.open(str(film)) as opened:
        frames = list(opened.decode())
    assert [frame.time for frame in frames] == pytest.approx(np.arange(5) / 10)
    shown = frames[0].to_ndarray(format="rgb24", src_colorspace="ITU709")
    still = np.asarray(Image.open(tmp_path / "out/0000-balanced.jpg"))
    assert shown.mean(axis=(0, 1)) == pytest.approx(still.mean(axis=(0, 1)), abs=2.5)
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        "a:film-plot.png",
        "a:film.mp4",
        "out",
        "shots",
    ]


def test_an_interrupted_film_leaves_the_earlier_one(estimate, tmp_path, monkeypatch):
    shots, film = write_raws(tmp_path / "shots", [SCENE] * 3, [0] * 3), tmp_path / "out/film.mp4"
    estimate(shots, "--smooth", "-o", film)
    before = contents(film.parent)

    def interrupt(result):
        raise KeyboardInterrupt

    monkeypatch.setattr("awb.cli.estimate.print_json", interrupt)
    assert (estimate(shots, "--smooth", "-o", film)[0], contents(film.parent)) == (130, before)


def test_pictures_keep_their_sources_time_and_exposure(estimate, tmp_path):
    source = write_our_dng(tmp_path / "a.dng", view(), n=5)
    _, (result,), err = estimate(source, "-o", tmp_path)
    kept = read_exposure(tmp_path / "a-balanced.jpg")
    assert (kept, err) == ((NOON + timedelta(minutes=5), 0.02, 200, None, "Raspberry Pi", "imx708"), "")
    assert (
        f"ColourTemperature={result['temperature_k']:.0f}"
        in Image.open(tmp_path / "a-balanced.jpg").getexif()[270]
    )


@pytest.mark.parametrize("smooth", [[], ["--smooth"]])
def test_a_sunset_can_stay_a_sunset(estimate, tmp_path, smooth):
    source = write_our_dng(tmp_path / "a.dng", view("tungsten"))
    own, warm, ranged, fixed = (
        estimate(source, *smooth, *more)[1][0]["temperature_k"]
        for more in ([], ["--warmth", 0.5], ["--kelvin-range", "4000,7000"], ["--kelvin", 5200])
    )
    assert (warm, ranged, fixed) == pytest.approx((2 / (1 / own + 1 / 5500), 4000, 5200), rel=0.005)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("raw --sidecars darktable", "--smooth"),
        ("raw -o film.mp4", "add --smooth"),
        ("raw --smooth -o film.avi", ".mp4"),
        ("raw --smooth -o theirs.mp4", "another name"),
        ("raw --smooth --fps 30", "no film"),
        ("raw --smooth --lift nan", "0 to 1"),
        ("raw --kelvin 3000 --warmth 0.2", "leave out --warmth"),
        ("jpeg --smooth --kelvin 3000", "already balanced"),
        ("jpeg", "--smooth"),
        ("raw jpeg --smooth", "one kind"),
    ],
)
def test_what_cannot_be_obeyed_is_refused(estimate, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    write_raws(tmp_path / "raw", [SCENE], [0])
    write_jpegs(tmp_path / "jpeg", [SCENE], view().light, np.zeros((1, 3)))
    (tmp_path / "theirs.mp4").write_bytes(b"a wedding")
    status, results, err = estimate(*arguments.split())
    assert (status, results, err.count("\n"), cause in err) == (1, [], 1, True)


@pytest.mark.parametrize("options", [["--smooth"], ["--warmth", 0.5]])
def test_a_second_light_is_still_reported(estimate, tmp_path, options):
    image = view("tungsten").image * 0.6
    image[:, : image.shape[1] // 4] = view("cloudy").image[:, : image.shape[1] // 4] * 0.6
    shots = write_raws(tmp_path / "shots", [image] * 2, [0, 0], make="Raspberry Pi", model="imx708")
    alone, changed = ([shot["other_light"] for shot in estimate(shots, *more)[1]] for more in ([], options))
    assert all(alone)
    assert changed == alone


def test_a_name_in_another_encoding_is_printed_as_it_is(tmp_path, capfdbinary, monkeypatch):
    write_our_dng(tmp_path / os.fsdecode(b"caf\xe9.dng"), view())
    with open(1, "w", encoding="utf-8", closefd=False) as strict:
        monkeypatch.setattr("sys.stdout", strict)
        assert main(["estimate", str(tmp_path), "--smooth"]) == 0
    assert b"caf\xe9.dng," in capfdbinary.readouterr().out
