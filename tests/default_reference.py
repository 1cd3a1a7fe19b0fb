"""The default model in plain NumPy and double precision, following docs/background/model-format.md."""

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


def levelled(plane, count):
    def blur(n):
        tents = np.maximum(1 - abs((np.arange(n) + 0.5) * 7 / n - np.arange(8)[:, None]), 0)
        return tents.T @ (tents / np.maximum(tents.sum(axis=1, keepdims=True), 1e-9))

    x = plane / (plane.sum() / count + 1e-12)
    surroundings = (blur(len(x)) @ (x + 0.001) ** 4 @ blur(x.shape[1]).T) ** 0.25
    return plane / np.maximum(1.5 * surroundings + 0.1, x)


class Picture:
    def __init__(self, cells, to_common, level_it=False):
        present = cells.any(axis=2)
        rgb = np.maximum(cells.astype(float) @ to_common.T, 0)
        edge = (abs(rgb - around(rgb)) * (present & around(present))[..., None]).sum(axis=0)
        y, size, neighbours = rgb.sum(axis=2), edge.sum(axis=2), around(present).sum(axis=0)
        self.count = max(present.sum(), 1)
        mean = y.sum() / self.count + 1e-12
        floor, dim = 0.003 * mean, 0.06 * mean
        own, edges = (np.log((c[..., ::2] + floor) / (c[..., 1:2] + floor)) for c in (rgb, edge))

        lit, strength = (levelled(plane, self.count) if level_it else plane for plane in (y, size))
        q, e, level = y / (y.max() + floor), strength / (strength.max() + floor), y / mean
        mean2 = lit.sum() / self.count + 1e-12
        q2, level2 = lit / (lit.max() + 0.003 * mean2), lit / mean2
        r, seen = np.minimum(size / (y + dim), 2), np.minimum(8 * level, 1)
        k = 1 / (1 + 400 * ((edges - own) ** 2).sum(axis=2)) ** 2
        w = np.clip((edges - own) @ [2, -2], -1, 1)
        relief = (neighbours * y - around(y).sum(axis=0)) / (y + dim)
        p, d = relief.clip(0, 2), (-relief).clip(0, 2)
        o = np.maximum.outer(*(abs(2 * np.arange(n) + 1 - n) / n for n in y.shape)) ** 2
        a, a2, b = np.sqrt(q), np.sqrt(q2), np.sqrt(e)
        # fmt: off
        self.groups = [
            (own, [a, q**3, seen / (1 + 4 * level**2), a * k * np.minimum(r, 1),
                   q * p**2, r**2, a / (1 + 50 * r**2), a * d]),
            (own, [a2 * o**3, a2 * (1 - o) ** 2, q2**8, q2 * (4 - neighbours),
                   100 * level2**2 / (1 + 15 * level2**2) ** 4, a2 * r * w.clip(0) ** 2,
                   a2 * r * (1 - k) ** 4, a2 * r * (-w).clip(0) ** 2]),
            (edges, [b, e**3, r**2, e * k,
                     e * (1 - k) ** 4, b / (1 + 20 * r**2), e * p**2, r * seen / (1 + 10 * level**2)]),
        ]
        # fmt: on
        self.own, self.y = own, y
        self.guess = (np.tensordot(strength, edges) + 0.02 * np.tensordot(y, own)) / (
            strength + 0.02 * y
        ).sum()

    def histograms(self, centre, bins, zoom=1):
        features = []
        for colours, weights in self.groups:
            a = 25 * zoom * (colours.reshape(-1, 2) - centre) @ [[0.6, 0.8], [-0.6, 0.8]]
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


def estimate(path, cells, white, to_srgb=None):
    """The light, the confidence, and any other light with its share, from nothing but the file."""
    session = onnxruntime.InferenceSession(path)
    settings = json.loads(session.get_modelmeta().custom_metadata_map["pi-awb"])["features"]
    white = np.divide(white, sum(white))
    mixing = np.eye(3) if to_srgb is None else np.linalg.solve(COMMON_TO_SRGB, to_srgb)
    to_common = mixing / mixing.sum(axis=1, keepdims=True) / white
    known = [np.linalg.norm(white - camera["white"]) < 1e-4 for camera in settings["cameras"]]

    def run(stage, inputs):
        return session.run(None, {"stage": np.array(stage), "inputs": inputs[None].astype(np.float32)})[0][0]

    def in_sensor(chroma):
        rgb = np.linalg.solve(to_common, np.exp([chroma[0], 0, chroma[1]]))
        rgb = np.maximum(rgb, 0.01 * rgb.max())
        return rgb / rgb.sum()

    stages = [{"zoom": 1, "levelled": False, "passes": 1, "caution": 0} | own for own in settings["stages"]]
    pictures = [Picture(limited(cells, stage["side"]), to_common, stage["levelled"]) for stage in stages]
    light = pictures[0].guess + stages[0]["caution"] * ([0.15, -0.15] - pictures[0].guess)
    for number, (stage, picture) in enumerate(zip(stages, pictures, strict=True)):
        share = 1
        for _ in range(stage["passes"]):
            if share > 0:
                inputs = np.concatenate(
                    [picture.histograms(light, stage["bins"], stage["zoom"]), light, known]
                )
                outputs = run(number, inputs)
                step = share * outputs[:2]
                light = light + step @ [[1, -1], [1, 1]]
                share = np.clip((np.linalg.norm(step) - 0.032) / 0.015, 0, 1)
    log_error, *second = run(len(pictures), inputs) if settings["version"] == 1 else outputs[2:]
    other = None
    if second and second[0] > 0.25 and abs(second[2]) > 0.15:
        other = in_sensor(light + second[2] * np.array([1, -1])), np.clip(second[1], 0.02, 0.5)
    variety = pictures[0].variety()
    return in_sensor(light), variety**2 / (variety**2 + 0.015**4) / (1 + (np.exp(log_error) / 3) ** 2), other
