"""`python -m tests.benchmarks.tracking MODEL` prints the error and flicker of each story as a Markdown table.

It needs AWB_DATA, and a model that was fitted without the photographs' set.
"""

import argparse
import os
from pathlib import Path

import numpy as np

import awb
from awb.control.tracking.evidence import Evidence
from awb.control.tracking.view import BlockImage
from awb.estimation.thumbnail import make_thumbnail
from awb.offline.series import Series
from awb.simulation.trace import Trace
from firmware_bridge.simulator.stock_awb import StockAwb, stock_estimate
from tests.photographs import SENSOR, real_scenes
from tests.stories import STORIES, Set, real_lamps

WAYS = ("Tracked", "Single frames", "Stock", "`--smooth`")


def stock_lights(frames, tuning):
    """It filters at 30 fps whatever is kept, so it has arrived by the time of a frame that is seconds away."""
    stock = StockAwb(tuning)
    for gap_s, image, _ in frames:
        if gap_s > 1:
            yield stock_estimate(image, tuning, None) or stock.gains.illuminant
        else:
            yield [stock.update(lambda image=image: image, None) for _ in range(round(30 * gap_s))][
                -1
            ].illuminant


def traces(frames, estimator):
    """One for each of WAYS. Only a Pi's sensor has a stock white balance."""
    controller, series, sensor = awb.Controller(estimator), Series(), estimator.sensor
    times_s, tracked, single = np.cumsum([gap_s for gap_s, _, _ in frames]), [], []
    for time_s, (_, image, _) in zip(times_s, frames, strict=True):
        estimate = estimator.estimate(image)
        tracked.append(controller.update(image, time_s).gains.illuminant)
        single.append(estimate.illuminant)
        series.add(Evidence.of(BlockImage.of(make_thumbnail(image, sensor)), estimate), time_s)
    stock = list(stock_lights(frames, sensor.tuning)) if sensor.tuning else np.full((len(frames), 3), np.nan)
    truth = np.array([light for _, _, light in frames])
    return [Trace(times_s, truth, np.array(way), []) for way in (tracked, single, stock, series.lights(10))]


def scores(runs, estimator):
    """(ways, 2): the mean error, and the flicker."""
    each = [[(t.errors_deg.mean(), t.flicker_deg()) for t in traces(list(run), estimator)] for run in runs]
    return np.mean(each, axis=0)


def show(name, figures):
    cells = ["" if np.isnan(error) else f"{error:.2f} / {flicker:.2f}" for error, flicker in figures]
    print("|", " | ".join([name, *cells]), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--set", default="gehler_shi", help="of photographs (default: gehler_shi)")
    parser.add_argument("--runs", type=int, default=30, help="of each story (default: 30)")
    options, data = parser.parse_args(), Path(os.environ["AWB_DATA"])
    scenes = [scene for fold in range(3) for scene in real_scenes(data, 100, fold, (options.set,))]
    numbers = np.linspace(0, len(scenes) - 1, options.runs).astype(int)
    estimator, rows = awb.Estimator(SENSOR, options.model), []
    print("| Story |", " | ".join(WAYS), "|\n|---|---|---|---|---|")
    for name, story in STORIES.items():
        rows.append(scores((story(Set(scenes, number)) for number in numbers), estimator))
        show(name, rows[-1])
    show("**Mean**", np.mean(rows, axis=0))
    pack = dict(np.load(data / "more_photos/intel_tau_lab/NikonD810.npz"))
    estimator = awb.Estimator(awb.Sensor.from_colour_matrix(pack["xyz_to_camera"]), options.model)
    show("Five real lamps", scores((real_lamps(pack, number) for number in range(options.runs)), estimator))


if __name__ == "__main__":
    main()
