"""A smooth map of gains as a few soft circles, for an editor that has masks but no flat field."""

from __future__ import annotations

import itertools
from typing import NamedTuple

import numpy as np

from firmware_bridge.colour import Floats

_MOST = 16
_RADII = (0.18, 0.25, 0.35, 0.45, 0.55, 0.65, 0.8, 1.0, 1.3, 1.8)
_LONGEST_STEP, _DAMPING = 0.5, 0.03


class Circle(NamedTuple):
    """It multiplies its centre by `gain`, and fades as (1 − (distance / radius)²)²."""

    x: float  # this and the next, as fractions of the picture
    y: float
    radius: float  # as a fraction of its shorter side
    gain: float


def fit_circles(gains: Floats, size: tuple[int, int], tolerance: float) -> tuple[list[Circle], Floats]:
    """Circles whose product is in proportion to a grid of `gains`, and that product on the same grid.

    The circle that explains most of what is left is added, until no cell is further out than `tolerance`.
    """
    places = list(itertools.product(np.linspace(0, 1, 17), np.linspace(0, 1, 13), _RADII))
    step = max(len(gains) // 24, 1)
    coarse = np.s_[step // 2 :: step, step // 2 :: step]
    y, x = np.meshgrid(*((np.arange(n) + 0.5) / n for n in gains.shape), indexing="ij")

    def opacities(circles: list[tuple[float, float, float]], x: Floats, y: Floats) -> Floats:
        across, down, radius = np.reshape(circles, (-1, 3)).T[..., None]
        squares = ((x.ravel() - across) * size[0]) ** 2 + ((y.ravel() - down) * size[1]) ** 2
        return np.asarray(np.maximum(1 - squares / (radius * min(size)) ** 2, 0) ** 2)

    shapes, target = opacities(places, x[coarse], y[coarse]), np.log(gains[coarse]).ravel()
    chosen, amounts = list[int](), np.zeros(0)
    while True:
        for _ in range(10):  # Gauss-Newton, on the logarithms of the gains
            factors = 1 + amounts[:, None] * shapes[chosen]
            slopes = np.vstack([(1 + amounts[:, None]) * shapes[chosen] / factors, np.ones_like(target)]).T
            left = target - np.log(factors).sum(axis=0)
            change = np.linalg.solve(
                slopes.T @ slopes + _DAMPING * np.eye(len(chosen) + 1), slopes.T @ (left - left.mean())
            )[:-1]
            amounts = (1 + amounts) * np.exp(change / max(1, abs(change).max(initial=0) / _LONGEST_STEP)) - 1
        left -= left.mean()
        if abs(left).max() < tolerance or len(chosen) == _MOST:
            break
        basis = np.linalg.qr(slopes)[0]
        news = shapes - shapes @ basis @ basis.T
        chosen.append(int(((news @ left) ** 2 / ((news**2).sum(axis=1) + 0.1)).argmax()))
        amounts = np.append(amounts, 0)
    kept = [places[n] for n in chosen]
    product = (1 + amounts[:, None] * opacities(kept, x, y)).prod(axis=0).reshape(gains.shape)
    return [Circle(*place, 1 + amount) for place, amount in zip(kept, amounts, strict=True)], product
