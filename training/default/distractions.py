"""What cameras look at, and the makers of data sets keep out of view: windows, lamps, large objects.

Each kind is a layer to paint over a picture. Its colours are relative to the picture's light, so that
(1, 1, 1) is a grey of the picture's mean brightness.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from awb.estimation.models.cells import Singles
from firmware_bridge.colour import Floats
from training.default.shapes import COUNT, shapes


class Layers(NamedTuple):
    """A row for each picture. A layer's colour is `mixing` @ its texture's + `glow`."""

    covers: list[Singles]
    mixing: Floats  # (n, 3, 3)
    glow: Floats  # (n, 3)
    opaque: bool = True  # or else it only adds light
    own_texture: bool = False  # or else another photograph's
    shows_a_light: bool = False  # what it covers is a scene under the other light


Kind = Callable[[Floats, np.random.Generator], Layers]  # from the (n, 3) colours of other lights


def _window(other: Floats, rng: np.random.Generator) -> Layers:
    """Or a screen, or a door to the next room."""
    n = len(other)
    mixing = np.eye(3) * (other * _between(0.7, 8, n, rng))[:, None]
    return Layers(_covers(shapes().sharp, 0.02, 0.4, n, rng), mixing, 0 * other, shows_a_light=True)


def _pool_of_light(other: Floats, rng: np.random.Generator) -> Layers:
    n = len(other)
    mixing = np.eye(3) * (other * _between(1, 5, n, rng))[:, None]
    covers = _covers(shapes().soft, 0.03, 0.36, n, rng)
    return Layers(covers, mixing, 0 * other, own_texture=True, shows_a_light=True)


def _lamps(other: Floats, rng: np.random.Generator) -> Layers:
    """Mostly coloured LEDs, and some white lamps."""
    n = len(other)
    colours = np.where(rng.random((n, 1)) < 0.2, other, _colours(1, 3, n, rng))
    return Layers(
        _covers(shapes().small, 0, 1, n, rng), np.zeros((n, 3, 3)), colours * _between(2, 40, n, rng)
    )


def _object(other: Floats, rng: np.random.Generator) -> Layers:
    """One colour, shaded by another photograph's brightness. Many are beige or brown."""
    n = len(other)
    colours = _colours(0.05, 1.5, n, rng) * np.exp(rng.random((n, 1)) ** 2 * [0.3, 0, -0.4])
    colours, relief = colours * _between(0.4, 4, n, rng), _between(0.03, 0.8, n, rng)
    return _shaded(_covers(shapes().sharp, 0.2, 0.88, n, rng), colours, relief)


def _wall(other: Floats, rng: np.random.Generator) -> Layers:
    """Plain surfaces that fill a view are more often white or grey than of any one colour."""
    n = len(other)
    colours, relief = _colours(0, 0.06, n, rng) * _between(0.7, 4, n, rng), _between(0.003, 0.3, n, rng)
    return _shaded(_covers(shapes().sharp, 0.7, 1, n, rng), colours, relief)


def _shaded(covers: list[Singles], colours: Floats, relief: Floats) -> Layers:
    return Layers(covers, np.repeat((colours * relief / 3)[:, :, None], 3, axis=2), colours * (1 - relief))


def _surround(other: Floats, rng: np.random.Generator) -> Layers:
    """A box or an eyepiece: black, or nearly so and tinged by an error in the black level."""
    n = len(other)
    seen, tinged = rng.random((2, n, 1)) < 0.7
    mixing = np.eye(3) * (seen * _between(0.003, 0.1, n, rng))[:, None]
    glow = tinged * _colours(0, 1, n, rng) * _between(0.002, 0.05, n, rng)
    return Layers([1 - cover for cover in _covers(shapes().sharp, 0.2, 0.8, n, rng)], mixing, glow)


def _glare(other: Floats, rng: np.random.Generator) -> Layers:
    n = len(other)
    glow = np.where(rng.random((n, 1)) < 0.5, other, 1) * _between(0.1, 2, n, rng)
    return Layers(_covers(shapes().soft, 0.05, 0.5, n, rng), np.zeros((n, 3, 3)), glow, opaque=False)


# With each one's share of the distractions.
KINDS: dict[Kind, float] = {
    _window: 0.3,
    _pool_of_light: 0.09,
    _lamps: 0.17,
    _object: 0.32,
    _wall: 0.04,
    _surround: 0.04,
    _glare: 0.04,
}


def _covers(bank: Singles, least: float, most: float, n: int, rng: np.random.Generator) -> list[Singles]:
    return [bank[index] for index in rng.integers(round(least * COUNT), round(most * COUNT), n)]


def _between(low: float, high: float, n: int, rng: np.random.Generator) -> Floats:
    """A column of factors, spread evenly in their logarithm."""
    return np.exp(rng.uniform(np.log(low), np.log(high), (n, 1)))


def _colours(palest: float, deepest: float, n: int, rng: np.random.Generator) -> Floats:
    """Of any hue, and with a mean of 1."""
    hues = np.cos(2 * np.pi * (rng.random((n, 1)) + np.arange(3) / 3))
    colours = np.exp(hues * rng.uniform(palest, deepest, (n, 1)))
    return np.asarray(colours / colours.mean(axis=1, keepdims=True))
