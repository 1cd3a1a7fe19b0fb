"""Ways to alter one training picture."""

from __future__ import annotations

import numpy as np
from numpy import float32 as f32

from awb.estimation.models.cells import Singles
from awb.estimation.models.shrinking import shrink
from firmware_bridge.frames.sample import Thumbnail
from firmware_bridge.support.compiled import kernel


def made_hopeless(picture: Thumbnail, rng: np.random.Generator) -> Thumbnail:
    """One flat colour, pure noise, or the picture under a laser."""
    rows, columns, _ = picture.shape
    colour = picture[rows // 2].sum(axis=0) * rng.lognormal(0, 0.7, 3)
    grain = rng.standard_normal(picture.shape, f32)
    match rng.integers(3):
        case 0:
            y, x = np.linspace(-1, 1, rows)[:, None, None], np.linspace(-1, 1, columns)[:, None]
            across, down, vignetting = rng.normal(0, 0.15, 3) * rng.integers(2)
            shading = np.exp(across * x + down * y - abs(vignetting) * (x * x + y * y))
            made = colour * shading * (1 + grain * 10 ** rng.uniform(-5, -1.3))
        case 1:
            finer = rng.standard_normal((rng.integers(rows, 2 * rows + 1), 2 * columns, 3), f32)
            made = colour * shrink((1 + finer * f32(10 ** rng.uniform(-1.3, 0.3))).clip(1e-3), rows, columns)
        case _:
            laser = np.where(np.arange(3) == rng.integers(3), 1, 10 ** rng.uniform(-3, -0.7, 3))
            made = picture[..., rng.integers(3), None] * laser * (1 + grain * 10 ** rng.uniform(-4, -1.3))
    return np.ascontiguousarray(made.clip(0), f32)


@kernel
def paste(
    picture: Thumbnail, other: Thumbnail, relighting: Singles, angle: float, offset: float, exposure: float
) -> None:
    """Cover the picture beyond a line with `other`. The line is masked, so that it makes no false edge."""
    rows, columns, _ = picture.shape
    green = max(relighting[1].sum() * other[..., 1].mean(), 1e-9)
    scale = f32(exposure * picture[..., 1].mean() / green)
    rr, rg, rb, gr, gg, gb, br, bg, bb = relighting.reshape(-1) * scale
    down, across, zero = np.cos(angle) / rows, np.sin(angle) / columns, f32(0)
    for y in range(rows):
        line = other[y * len(other) // rows]
        for x in range(columns):
            beyond = (y - rows / 2) * down + (x - columns / 2) * across - offset
            if beyond > 0:
                at, shown = np.uint64(x * (len(line) / columns)), f32(beyond > 1.2 / rows)
                r, g, b = shown * line[at, 0], shown * line[at, 1], shown * line[at, 2]
                picture[y, x, 0] = max(rr * r + rg * g + rb * b, zero)
                picture[y, x, 1] = max(gr * r + gg * g + gb * b, zero)
                picture[y, x, 2] = max(br * r + bg * g + bb * b, zero)


@kernel
def paint(picture: Thumbnail, cover: Singles, texture: Thumbnail, colouring: Singles, opaque: bool) -> None:
    """Lay `colouring` @ (the texture's R, G, B, 1) over the picture, as far as `cover` says."""
    rows, columns, _ = picture.shape
    rr, rg, rb, red, gr, gg, gb, green, br, bg, bb, blue = colouring.reshape(-1)
    zero = f32(0)
    for y in range(rows):
        covers, line = cover[y * len(cover) // rows], texture[y * len(texture) // rows]
        for x in range(columns):
            across = (x + 0.5) / columns
            share, at = covers[np.uint64(across * len(covers))], np.uint64(across * len(line))
            if share > 0:
                r, g, b, kept = line[at, 0], line[at, 1], line[at, 2], f32(1) - share * f32(opaque)
                picture[y, x, 0] = kept * picture[y, x, 0] + share * max(rr * r + rg * g + rb * b + red, zero)
                picture[y, x, 1] = kept * picture[y, x, 1] + share * max(
                    gr * r + gg * g + gb * b + green, zero
                )
                picture[y, x, 2] = kept * picture[y, x, 2] + share * max(
                    br * r + bg * g + bb * b + blue, zero
                )


@kernel
def degrade(picture: Thumbnail, normals: Singles, noise: float, clip_level: float, least: float) -> None:
    """Add shot noise, of relative size `noise` at the mean level, and mask cells that would have clipped.

    They clip at `clip_level` of the peak, or at `least` times the mean if that is more.
    """
    flat = picture.reshape(-1)
    mean = flat.mean()
    spread, limit = f32(noise * np.sqrt(mean)), max(flat.max() * clip_level, least * mean)
    for i in range(len(flat) // 3):
        if max(flat[3 * i], flat[3 * i + 1], flat[3 * i + 2]) > limit:
            flat[3 * i] = flat[3 * i + 1] = flat[3 * i + 2] = 0
    for i in range(len(flat)):
        flat[i] = max(flat[i] + spread * np.sqrt(flat[i]) * normals[i], f32(0))
