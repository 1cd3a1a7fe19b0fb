import csv
import resource
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import pytest

from awb.cli import main
from awb.service import timelapse
from awb.service.timelapse import Album, TakenPicture
from tests.libcamera_stand_in.fixtures import wait_until
from tests.serving import CARD, card_cast, serving

NOON = datetime(2026, 6, 1, 12, tzinfo=UTC)
ROW = "2.0,1.5,5000,0.0,0.9,settled"


@contextmanager
def room_for(size):
    """The kernel cuts short any write that takes a file past `size` bytes, as on a full disk."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def rows(folder):
    return list(csv.DictReader((folder / "sim_gains.csv").read_text().splitlines()))


def contents(folder):
    """Of the pictures, in order of name. The table must list just these, and nothing else be left lying."""
    pictures = sorted(path for path in folder.iterdir() if path.suffix != ".csv")
    assert [row["file"] for row in rows(folder)] == [path.name for path in pictures]
    return [path.read_bytes() for path in pictures]


def test_pictures_are_grey_from_the_first_and_their_gains_are_logged(tmp_path):
    with serving(balance={"grey": CARD}, timelapse={"folder": tmp_path, "interval_s": 0.1}) as service:
        wait_until(lambda: service.timelapse.album.saved >= 3)
        truth = service.session.camera.true_light.gains
    assert max(map(card_cast, contents(tmp_path))) < 0.03
    for row in rows(tmp_path):
        assert (float(row["red_gain"]), float(row["blue_gain"])) == pytest.approx(truth, rel=0.03)
        assert float(row["temperature_k"]) == pytest.approx(2856, abs=100)
        assert abs(datetime.fromisoformat(row["time"]) - datetime.now(UTC)) < timedelta(minutes=5)


def test_a_restart_carries_on_though_the_clock_went_back(tmp_path):
    for index, time in enumerate([NOON, NOON, NOON - timedelta(days=1)]):
        Album(tmp_path, "sim", ".jpg").add(TakenPicture(time, bytes([index]), ROW))
    assert contents(tmp_path) == [b"\0", b"\1", b"\2"]


def test_a_file_that_appears_meanwhile_is_not_overwritten(tmp_path):
    first, second = (Album(tmp_path, "sim", ".jpg") for _ in range(2))
    first.add(TakenPicture(NOON, b"first", ROW))
    second.add(TakenPicture(NOON, b"second", ROW))
    assert contents(tmp_path) == [b"first", b"second"]


def test_a_row_cut_by_a_power_failure_spoils_no_other(tmp_path):
    (tmp_path / "sim_gains.csv").write_text(f"{timelapse.COLUMNS}\nsim_0")
    Album(tmp_path, "sim", ".jpg").add(TakenPicture(NOON, b"picture", ROW))
    assert rows(tmp_path)[-1]["file"] == "sim_000001_20260601-120000.jpg"


@pytest.mark.parametrize("size", [10, 1000], ids=["in the table", "in a picture"])
def test_a_full_disk_loses_nothing(tmp_path, caplog, size):
    album, pictures = Album(tmp_path, "sim", ".jpg"), [bytes([index]) * size for index in range(4)]
    album.add(TakenPicture(NOON, pictures[0], ROW))
    with room_for((tmp_path / "sim_gains.csv").stat().st_size + 20):
        for picture in pictures[1:]:
            album.add(TakenPicture(NOON, picture, ROW))
    assert "free some space" in album.problem
    assert len(rows(tmp_path)) == len(caplog.records) == 1
    album.flush()
    assert (contents(tmp_path), album.problem) == (pictures, "")


def test_waiting_pictures_are_limited(tmp_path, monkeypatch):
    monkeypatch.setattr(timelapse, "MAX_WAITING_BYTES", 2000)
    album = Album(tmp_path, "sim", ".jpg")
    with room_for(500):
        for index in range(5):
            album.add(TakenPicture(NOON, bytes([index]) * 1000, ROW))
    album.add(TakenPicture(NOON, b"\5", ROW))
    assert ([picture[0] for picture in contents(tmp_path)], album.losses) == ([0, 1, 5], "3 pictures")


def test_an_unwritable_table_costs_no_picture_and_catches_up(tmp_path):
    (table := tmp_path / "sim_gains.csv").mkdir()
    album = Album(tmp_path, "sim", ".jpg")
    for index in range(3):
        album.add(TakenPicture(NOON, bytes([index]), ROW))
    assert (album.saved, album.losses) == (3, "3 rows of sim_gains.csv")
    assert f"{table} (Is a directory): check its path" in album.problem
    table.rmdir()
    album.flush()
    assert (contents(tmp_path), album.problem, album.losses) == ([b"\0", b"\1", b"\2"], "", "")


def test_a_loss_is_counted_and_is_in_the_exit_status(tmp_path, capsys, monkeypatch):
    def statuses(service, _):
        wait_until(lambda: service.tick() and service.timelapse.album.saved > 1)
        yield service.tick()

    monkeypatch.setattr("awb.service.service.Service.statuses", statuses)
    (tmp_path / "sim_gains.csv").mkdir()
    assert (
        main(["run", "--camera", "sim", "--port", "0", "--timelapse", str(tmp_path), "--interval-s", "0.1"])
        == 1
    )
    assert f"lost {len(list(tmp_path.glob('*.jpg')))} rows" in capsys.readouterr().err
