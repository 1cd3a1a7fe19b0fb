import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from awb.scenes import Scene, SceneStore, views
from firmware_bridge.cameras.interface import CameraIdentity
from firmware_bridge.errors import InputError
from tests.scene_trials import framed, linear_photographs, made_up_photograph, seen_again, trial

FIXTURE = Path(__file__).parents[2] / "fixtures" / "scenes-v1.json"
PI = CameraIdentity("pi", "imx708", "i2c@88000")


def view(seed, **light):
    return framed(made_up_photograph(seed, **light))


@pytest.fixture
def store(tmp_path):
    return SceneStore(tmp_path / "camera", "test")


@pytest.mark.parametrize("pack", ["intel_tau/SonyIMX135", "intel_tau/NikonD810"])
def test_real_photographs_are_recognised_and_strangers_are_not(data, tmp_path, pack):
    photographs, rng = linear_photographs(data, pack), np.random.default_rng(0)
    draws = [rng.choice(photographs, 20, replace=False) for _ in range(3)]
    results = [trial(SceneStore(tmp_path / str(n), "test"), draw, rng) for n, draw in enumerate(draws)]
    recognised, accepted, flaps = np.mean(results, axis=0)
    assert recognised >= 0.95
    assert accepted <= 0.05
    assert flaps == 0


def test_one_view_under_two_lamps_is_two_scenes_and_a_third_lamp_is_unknown(store):
    warm, neutral, daylight = (0.75, 1, 0.35), (0.62, 1, 0.45), (0.45, 1, 0.65)
    store.teach("bench lamp", view(0, light=warm), "warm")
    store.teach("ceiling", view(0, light=neutral))
    rng = np.random.default_rng(0)
    for light, scene in [(warm, Scene("bench lamp", "warm")), (neutral, Scene("ceiling")), (daylight, None)]:
        photograph = made_up_photograph(0, light)
        assert {store.recognise(seen_again(photograph, rng, visitor=0.05)) for _ in range(10)} == {scene}


def test_a_blank_field_is_a_scene_too(store):
    blank = np.full((72, 96, 3), (0.2, 0.4, 0.25), np.float32)
    store.teach("blank", framed(blank))
    assert store.recognise(seen_again(blank, np.random.default_rng(0))) == Scene("blank")
    assert store.recognise(view(0)) is None


def test_teaching_again_adds_a_view_and_keeps_the_profile(store):
    store.teach("Caf\u00e9", view(0), "warm")
    assert store.teach(" CAFE\u0301 ", view(1)) == Scene("Café", "warm")
    store.teach("café", view(1), "cool")
    assert [len(taught.views) for taught in store.taught()] == [2]
    assert store.recognise(view(0)) == store.recognise(view(1)) == Scene("Café", "cool")
    store.forget("CAFÉ")
    assert (store.names(), store.recognise(view(0))) == ([], None)
    with pytest.raises(InputError, match="not taught"):
        store.forget("café")


def test_names_are_never_paths(store, tmp_path):
    names = ["../up", "a/b", "鳥の巣"]
    for seed, name in enumerate(names):
        store.teach(name, view(seed))
    assert store.names() == names
    assert {path.name for path in tmp_path.rglob("*")} <= {"camera", "scenes.json", "scenes.lock"}


@pytest.mark.parametrize(
    ("name", "thumbnail", "cause"),
    [
        (" ", view(1), "characters"),
        ("x" * 101, view(1), "characters"),
        ("a\x1b[0m", view(1), "characters"),
        ("Unknown", view(1), "another name"),
        ("twin", view(0) / 2, "'first'"),
        ("dark", view(1) / 1000, "black or clipped"),
        ("white", view(1) + 1, "black or clipped"),
        ("nan", view(1) * np.nan, "black or clipped"),
        ("bytes", np.ones((9, 9, 3), np.uint8), "linear floats"),
    ],
    ids=range(9),
)
def test_what_cant_be_taught_changes_nothing(store, name, thumbnail, cause):
    store.teach("first", view(0))
    before = store.path.read_bytes()
    with pytest.raises(InputError, match=cause):
        store.teach(name, thumbnail)
    assert store.path.read_bytes() == before


def test_an_interrupted_teach_loses_nothing(store, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    store.teach("first", view(0))
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", interrupt)
        with pytest.raises(KeyboardInterrupt):
            store.teach("second", view(1))
    store.teach("third", view(2))
    assert store.names() == ["first", "third"]


def test_writers_at_once_lose_nothing_and_a_reader_sees_their_work(store):
    def teach(seed):
        SceneStore(store.path.parent, "test").teach(f"scene {seed}", view(seed))

    store.teach("first", view(99))
    assert store.names() == ["first"]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(teach, range(12)))
    assert len(store.names()) == 13


def test_cameras_share_what_raw_files_taught_and_nothing_else():
    SceneStore.of_raw_files("imx708").teach("from a file", view(0), "warm")
    SceneStore.of_pictures().teach("from a JPEG", view(1))
    SceneStore.of_camera(PI).teach("live", view(2))
    SceneStore.of_camera(CameraIdentity("sim", "imx708")).teach("simulated", view(3))
    assert SceneStore.of_camera(PI).names() == ["live", "from a file"]
    assert SceneStore.of_camera(PI).recognise(view(0)) == Scene("from a file", "warm")
    assert SceneStore.of_raw_files("imx708").names() == ["from a file", "live"]
    assert SceneStore.of_camera(CameraIdentity("pi", "imx477")).names() == []
    assert SceneStore.of_pictures().names() == ["from a JPEG"]


@pytest.mark.parametrize("other", [("another", "raw"), ("test", "srgb")])
def test_another_camera_or_colour_space_is_refused(store, other):
    store.teach("first", view(0))
    with pytest.raises(InputError, match="raw scenes of 'test'"):
        SceneStore(store.path.parent, *other).recognise(view(0))


def test_views_of_another_descriptor_version_are_kept_but_never_compared(store, monkeypatch):
    store.teach("old", view(0), "warm")
    monkeypatch.setattr(views, "VERSION", views.VERSION + 1)
    store.teach("new", view(1))
    assert store.recognise(view(0)) is None
    assert store.teach("old", view(0)) == store.recognise(view(0)) == Scene("old", "warm")


def test_the_first_stored_format_still_opens(tmp_path):
    shutil.copy(FIXTURE, tmp_path / "scenes.json")
    (match,) = SceneStore(tmp_path, "test").matches(view(0))
    assert match.scene == Scene("bench lamp", "warm")
    assert match.distance < 0.01


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: text[:500], "damaged"),
        (lambda text: "", "empty"),
        (lambda text: text.replace('"views":"', '"views":"AAAAAAAA'), "damaged"),
        (lambda text: json.dumps({"format_version": 2}), "upgrade"),
    ],
)
def test_a_damaged_file_is_named_and_left_as_it_is(tmp_path, change, cause):
    text = change(FIXTURE.read_text())
    (tmp_path / "scenes.json").write_text(text)
    with pytest.raises(InputError, match=cause):
        SceneStore(tmp_path, "test").teach("new", view(1))
    assert (tmp_path / "scenes.json").read_text() == text


def test_any_shape_and_mask_gives_a_number_or_no_answer(store):
    store.teach("first", view(0))
    rng = np.random.default_rng(0)
    for _ in range(100):
        size = rng.integers(1, 80, 2)
        matches = store.matches(rng.random((*size, 3)) * (rng.random((*size, 3)) > rng.random()))
        assert matches is None or matches[0].distance > 1
