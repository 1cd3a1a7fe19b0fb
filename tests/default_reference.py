"""The default model in plain NumPy and double precision, following docs/model-format.md."""

import json

import numpy as np
import onnxruntime

COMMON_TO_SRGB = np.array([[1.7, -0.65, -0.05], [-0.17, 1.62, -0.45], [0, -0.45, 1.45]])


def limited(cells, side):
    def overlaps(before):
        after = min(before, side)
        edges = np.arange(after + 1)[:, None] * before / after
        return np.diff(np.clip(edges - np.arange(before), 0, 1), axis=0) * after / before

    layers = np.dstack([cells, cells.any(axis=2)])
    means = np.einsum(
        "ay,yxc,bx->abc", overlaps(cells.shape[0]), layers, overlaps(cells.shape[1]), optimize=True
    )
    return np.where(means[..., 3:] > 0.501, means[..., :3] / np.maximum(means[..., 3:], 1e-9), 0)


def around(plane):
    padded = np.pad(plane, [(1, 1), (1, 1)] + [(0, 0)] * (plane.ndim - 2))
    return np.array([padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:]])


class Picture:
    def __init__(self, cells, to_common):
        present = cells.any(axis=2)
        rgb = np.maximum(cells.astype(float) @ to_common.T, 0)
        edge = (abs(rgb - around(rgb)) * (present & around(present))[..., None]).sum(axis=0)
        y, size, neighbours = rgb.sum(axis=2), edge.sum(axis=2), around(present).sum(axis=0)
        mean = y.sum() / max(present.sum(), 1) + 1e-12
        floor, dim = 0.003 * mean, 0.06 * mean
        own, edges = (np.log((c[..., ::2] + floor) / (c[..., 1:2] + floor)) for c in (rgb, edge))

        q, e, level = y / (y.max() + floor), size / (size.max() + floor), y / mean
        r, seen = np.minimum(size / (y + dim), 2), np.minimum(8 * level, 1)
        k = 1 / (1 + 400 * ((edges - own) ** 2).sum(axis=2)) ** 2
        w = np.clip((edges - own) @ [2, -2], -1, 1)
        relief = (neighbours * y - around(y).sum(axis=0)) / (y + dim)
        p, d = relief.clip(0, 2), (-relief).clip(0, 2)
        o = np.maximum.outer(*(abs(2 * np.arange(n) + 1 - n) / n for n in y.shape)) ** 2
        a, b = np.sqrt(q), np.sqrt(e)
        # fmt: off
        self.groups = [
            (own, [a, q**3, seen / (1 + 4 * level**2), a * k * np.minimum(r, 1),
                   q * p**2, r**2, a / (1 + 50 * r**2), a * d]),
            (own, [a * o**3, a * (1 - o) ** 2, q**8, q * (4 - neighbours),
                   100 * level**2 / (1 + 15 * level**2) ** 4, a * r * w.clip(0) ** 2,
                   a * r * (1 - k) ** 4, a * r * (-w).clip(0) ** 2]),
            (edges, [b, e**3, r**2, e * k,
                     e * (1 - k) ** 4, b / (1 + 20 * r**2), e * p**2, r * seen / (1 + 10 * level**2)]),
        ]
        # fmt: on
        self.own, self.y, self.count = own, y, max(present.sum(), 1)
        self.guess = (np.tensordot(size, edges) + 0.02 * np.tensordot(y, own)) / (size + 0.02 * y).sum()

    def histograms(self, centre, bins):
        features = []
        for colours, weights in self.groups:
            a = 25 * (colours.reshape(-1, 2) - centre) @ [[0.6, 0.8], [-0.6, 0.8]]
            places = np.clip((a / (1 + abs(a) / 7) + 4.5) * (bins - 1) / 9, 0, bins - 1.0001)
            shares = np.maximum(1 - abs(places[..., None] - np.arange(bins)), 0)
            votes = (shares[:, 0, :, None] * shares[:, 1, None]).reshape(len(a), -1)
            counts = votes.T @ np.reshape(weights, (8, -1)).T
            roots = np.sqrt(counts + 1e-6) - 1e-3
            features += [np.sqrt(roots / (roots.sum(axis=0) + 1e-3) + 1e-6).ravel()]
            features += [0.1 * np.log(counts.sum(axis=0) / self.count + 1e-4)]
        return np.concatenate(features)

    def near_grey(self, light):
        weights = self.y / (1 + 5 * ((self.own - light) ** 2).sum(axis=2)) ** 2
        return np.tensordot(weights, self.own) / weights.sum()

    def variety(self):
        x = self.own - np.tensordot(self.y, self.own) / self.y.sum()
        pairs = (np.s_[1:], np.s_[:-1]), (np.s_[:, 1:], np.s_[:, :-1])
        weights = np.concatenate([np.minimum(self.y[a], self.y[b]).ravel() for a, b in pairs])
        products = np.concatenate(
            [(x[a] * x[b] - 0.035 * (x[a] ** 2 + x[b] ** 2)).mean(axis=2).ravel() for a, b in pairs]
        )
        return max(weights @ products / (weights.sum() + 1e-12), 0)


def estimate(path, cells, white, to_srgb=None, is_pi=False, lux=None):
    """The light and the confidence, from nothing but the file."""
    session = onnxruntime.InferenceSession(path)
    settings = json.loads(session.get_modelmeta().custom_metadata_map["pi-awb"])["features"]
    white = np.divide(white, sum(white))
    mixing = np.eye(3) if to_srgb is None else np.linalg.solve(COMMON_TO_SRGB, to_srgb)
    to_common = mixing / mixing.sum(axis=1, keepdims=True) / white
    known = [np.linalg.norm(white - camera["white"]) < 1e-4 for camera in settings["cameras"]]

    def run(stage, inputs):
        return session.run(None, {"stage": np.array(stage), "inputs": inputs[None].astype(np.float32)})[0][0]

    pictures = [Picture(limited(cells, stage["side"]), to_common) for stage in settings["stages"]]
    light = pictures[0].guess
    for number, (stage, picture) in enumerate(zip(settings["stages"], pictures, strict=True)):
        inputs = np.concatenate([picture.histograms(light, stage["bins"]), light, known])
        light = light + run(number, inputs) @ [[1, -1], [1, 1]]
    error = np.exp(run(len(pictures), inputs)[0])
    if is_pi and settings["pi_pull"]:
        pull = 0.8 - 0.325 * (np.log10(np.clip(1000 if lux is None else lux, 100, 10_000)) - 2)
        light = light + pull * (pictures[0].near_grey(light) - light) @ [[0.5, -0.5], [-0.5, 0.5]]
    rgb = np.linalg.solve(to_common, np.exp([light[0], 0, light[1]]))
    rgb = np.maximum(rgb, 0.01 * rgb.max())
    variety = pictures[0].variety()
    return rgb / rgb.sum(), variety**2 / (variety**2 + 0.015**4) / (1 + (error / 3) ** 2)
