"""Descriptors against OpenCV's histograms, and the cost of a look in the live loop."""

import tempfile

import cv2
import numpy as np
from PIL import Image
from sklearn.datasets import load_sample_image

from awb.scenes import SceneStore
from awb.scenes.descriptors import describe
from awb.scenes.paper_descriptors import paper_descriptors
from tests.benchmarks.harness import Row, seconds, versus
from tests.scene_trials import framed, made_up_photograph


def opencv_histograms(pixels):
    hsv = cv2.cvtColor(pixels, cv2.COLOR_RGB2HSV)
    return (
        cv2.calcHist([pixels], [0, 1, 2], None, [8, 8, 4], [0, 256] * 3),
        cv2.calcHist([hsv], [0, 1, 2], None, [16, 4, 4], [0, 180, 0, 256, 0, 256]),
    )


def run():
    cv2.setNumThreads(1)
    for name, size in [("china", (384, 256)), ("flower", (384, 256)), ("china", (2304, 1296))]:
        picture = Image.fromarray(load_sample_image(f"{name}.jpg")).resize(size)
        pixels = np.array(picture)
        yield versus(
            f"The paper's three scene descriptors, {size[0]}×{size[1]} ({name})",
            lambda pixels=pixels: paper_descriptors(pixels),
            "OpenCV's RGB and HSV histograms",
            lambda pixels=pixels: opencv_histograms(pixels),
            "≥ 2×",
        )
        if name == "china":
            (time_s,) = seconds(lambda picture=picture: describe(picture), budget_s=0.3)
            yield Row(f"The default's eight scene descriptors, {size[0]}×{size[1]}", time_s)
    thumbnails = [framed(made_up_photograph(seed)) for seed in range(100)]
    for count in (10, 100):
        with tempfile.TemporaryDirectory() as folder:
            store = SceneStore(folder, "bench")
            for index in range(count):
                store.teach(str(index), thumbnails[index])
            (time_s,) = seconds(lambda store=store: store.recognise(thumbnails[0]), budget_s=0.3)
        yield Row(f"Recognise a thumbnail among {count} taught scenes", time_s)
