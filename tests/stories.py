"""Sequences with a known light, made of real photographs that are lit again for an IMX708.

Each story takes a Set, and yields the seconds since the frame before, the frame, and the true light.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from firmware_bridge.colour import Illuminant
from firmware_bridge.simulator.scenes import Photograph
from tests.photographs import studio

LAMPS = ("daylight", "cloudy", "shade", "tungsten", "fluorescent", "warm LED", "cool LED")
INDOORS = ("tungsten", "warm LED", "fluorescent")
FILAMENTS = {
    "orange": (0.62, 0.23, 0.06),
    "blue": (0.07, 0.17, 0.55),
    "green": (0.1, 0.45, 0.13),
    "pink": (0.65, 0.3, 0.42),
    "sand": (0.55, 0.45, 0.3),
}
STORIES = {}

_ELECTRONS = 40_000  # at white, in one cell of a thumbnail
_DOWN, _ACROSS = np.mgrid[0:1:64j, 0:1:64j][..., None]


class Lamp(NamedTuple):
    matrix: np.ndarray  # from reflectance to what the sensor sees
    light: Illuminant


@cache
def lamp(light):
    view = studio().view(Photograph(np.eye(3)[None] / 2 + 1 / 6), light)
    return Lamp(np.linalg.solve(np.eye(3) / 2 + 1 / 6, view.image[0]), view.light)


def black_body(mired):
    return lamp(1e6 / round(mired * 2) * 2)


class Set:
    """The photographs and the luck of one run."""

    def __init__(self, scenes, number):
        self.random, self._scenes = np.random.default_rng([12, number]), scenes
        self.scene = scenes[number % len(scenes)].reflectance

    def another(self):
        return self._scenes[self.random.integers(len(self._scenes))].reflectance

    def any_lamp(self, names=LAMPS):
        return lamp(str(self.random.choice(names)))

    def shot(self, gap_s, scene, lamp, *, where=False, shows=0.0):
        """`where` it is true, the picture `shows` something that gives its own light."""
        image = np.where(where, shows, scene @ lamp.matrix).clip(0)
        noisy = image + self.random.standard_normal(image.shape) * np.sqrt(image / _ELECTRONS)
        return gap_s, noisy.clip(0, 1).astype(np.float32), lamp.light


def story(function):
    STORIES[function.__doc__] = function
    return function


def box(left, top, width, height):
    return (abs(_ACROSS - left - width / 2) <= width / 2) & (abs(_DOWN - top - height / 2) <= height / 2)


@story
def monitor(s, on_s=2, off_s=8, frame_rate=15):
    """A monitor in a lamplit room is switched off"""
    room, picture = s.any_lamp(INDOORS), s.another() @ lamp(8000.0).matrix
    for frame in range((on_s + off_s) * frame_rate):
        shows = picture if frame < on_s * frame_rate else 0.02 * room.matrix.sum(axis=0)
        yield s.shot(1 / frame_rate, 0.4 * s.scene, room, where=box(0.3, 0.35, 0.55, 0.4), shows=shows)


@story
def window_at_dusk(s):
    """Night falls outside a lamplit room"""
    room, outside = s.any_lamp(INDOORS), s.another() @ lamp("cloudy").matrix
    for level in np.logspace(0.1, -3, 100):
        shows = level * outside + 0.02 * room.matrix.sum(axis=0)
        yield s.shot(30, 0.4 * s.scene, room, where=box(0.6, 0.05, 0.35, 0.55), shows=shows)


@story
def window_at_dawn(s):
    """Day breaks outside it"""
    yield from reversed(list(window_at_dusk(s)))


@story
def lamps_by_a_window(s):
    """Lamps are switched beside a window"""
    outside = 0.6 * s.another() @ lamp("cloudy").matrix
    for _ in range(6):
        room = s.any_lamp()
        for _ in range(8):
            yield s.shot(3, 0.6 * s.scene, room, where=box(0.05, 0.1, 0.35, 0.45), shows=outside)


@story
def red_sky(s):
    """A red sky pales, over ground in one light"""
    for redness in np.linspace(1, -1, 100).clip(0):
        sky = np.array([1.7, 1, 0.7]) ** (redness * (_DOWN < 0.4))
        yield s.shot(20, 0.7 * s.scene * sky, lamp("cloudy"))


@story
def autumn(s):
    """Leaves over half of the view turn yellow"""
    for age in np.linspace(0, 1.5, 100).clip(max=1):
        leaves = np.array([1.5, 1.1, 0.75]) ** (age * (_ACROSS < 0.5))
        yield s.shot(3600, 0.7 * s.scene * leaves, lamp("daylight"))


@story
def growing_part(s, filament=None):
    """A printed part grows to 80% of the view"""
    colour = np.array(FILAMENTS[filament or s.random.choice(list(FILAMENTS))])
    part, light = colour * (0.5 + 0.3 * _ACROSS + 0.1 * np.sin(90 * _DOWN)), s.any_lamp()
    for side in np.sqrt(np.linspace(-0.05, 1, 100).clip(0, 0.8)):
        yield s.shot(45, np.where(box(0.5 - side / 2, 1 - side, side, side), part, s.scene), light)


@story
def passers_by(s):
    """People pass while the daylight drifts"""
    for turn in np.linspace(0, 2 * np.pi, 120):
        scene = s.scene
        for left in s.random.uniform(0, 0.8, s.random.integers(4)):
            coat = s.another() * np.exp(s.random.normal(0, 0.3, 3))
            scene = np.where(box(left, 0.4, 0.18, 0.6), coat, scene)
        yield s.shot(300, scene, black_body(195 + 50 * np.cos(turn)))


@story
def fast_dusk(s):
    """A dusk goes from 5400 K to 3000 K and up to 8000 K in 48 shots"""
    for mired in np.interp(range(48), (0, 28, 47), (1e6 / 5400, 1e6 / 3000, 1e6 / 8000)):
        yield s.shot(300, s.scene, black_body(mired))


@story
def hand_held(s):
    """Lamps are switched while the camera shakes"""
    padded = np.pad(s.scene, ((0, 3), (0, 3), (0, 0)), "reflect")
    for _ in range(3):
        light = s.any_lamp()
        for top, left in s.random.integers(0, 4, (60, 2)):
            yield s.shot(1 / 15, padded[top : top + 64, left : left + 64], light)


@story
def turning(s):
    """The camera turns past five scenes"""
    panorama, light = np.hstack([s.scene, *(s.another() for _ in range(4))]), s.any_lamp()
    for left in np.linspace(0, 256, 180).astype(int):
        yield s.shot(1 / 15, panorama[:, left : left + 64], light)


@story
def one_light(s):
    """Twelve scenes follow each other in one light"""
    light = s.any_lamp()
    for _ in range(12):
        scene = s.another()
        yield from (s.shot(3, scene, light) for _ in range(3))


@story
def many_lights(s):
    """Twelve scenes each have their own light"""
    for _ in range(12):
        scene, light = s.another(), s.any_lamp()
        yield from (s.shot(3, scene, light) for _ in range(3))


def real_lamps(pack, number):
    """One subject of INTEL-TAU's laboratory under its five lamps, in its own camera's colours."""
    subjects = np.unique(pack["scene"])
    shots = np.flatnonzero(pack["scene"] == subjects[number * 7 % len(subjects)])
    for shot in np.random.default_rng(number).permutation(shots).repeat(3):
        image = 0.8 * pack["images"][shot] / pack["white_level"]
        yield 3, image.astype(np.float32), Illuminant.from_rgb(pack["illuminant"][shot])
