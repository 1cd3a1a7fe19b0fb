"""The paper's largest jobs through awb-train, from start to exit, on every core."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from awb.estimation.models.paper_histograms import HistogramSettings
from firmware_bridge.sensor import Sensor
from tests.benchmarks.harness import Row
from training.datasets import load
from training.experiments.synthetic import rendered
from training.metrics import summarise
from training.packs import write_pack
from training.paper.kernels import Kernel
from training.paper.samples import as_illuminants, make_samples, sizes
from training.paper.svr import BinarySvr
from training.shots import sample_of


def train(*arguments):
    """Seconds, and peak memory in GB."""
    code = "import sys; from training.cli import main; sys.exit(main())"
    environment = {key: value for key, value in os.environ.items() if not key.endswith("_NUM_THREADS")}
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-c", code, *map(str, arguments)], env=environment, stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, arguments
    return np.array([time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9])


def run():
    data = Path(os.environ["AWB_DATA"])
    with tempfile.TemporaryDirectory() as scratch:
        pack, fit = Path(scratch, "set.npz"), ("--method", "paper-3d", "-o", Path(scratch, "m.onnx"))

        took, _ = train("cross-validate", data / "photos/gehler_shi", *fit[:2], "--protocol", "leave-one-out")
        yield Row("Leave-one-out on 568 images, with selection", took, goal="≤ 15 s")

        write_pack(pack, *sample_of(load([data / "photos/cube_plus"]), 900, 0))
        took, _ = train("fit", pack, *fit, "--subsample", 49)
        yield Row("Select and fit on 45,000 subsampled 3D histograms", took, goal="≤ 300 s")

        spectra = {
            "surfaces": "surfaces/sfu_1995",
            "lights": "lights/sfu_102",
            "sensor": "sensors/sony_dxc930",
        }
        options = [f"--{option}={data}/spectra/{name}.csv" for option, name in spectra.items()]
        steps = np.array(
            [train("synthesize", "-o", pack, "--scenes", 1024, *options), train("fit", pack, *fit)]
        )
        yield Row("Synthesize 104,448 images, select and fit in 3D", steps[:, 0].sum(), goal="≤ 900 s")
        yield Row("Its peak memory", steps[:, 1].max(), goal="≤ 4 GB", unit="GB")
    yield from cost_of_approximation(data)


def cost_of_approximation(data):
    """At twice the size where the approximate fit takes over."""
    sony = Sensor.uncalibrated("sony_dxc930")
    synthetic = [rendered(data, sony, 160, 0)], 0, [rendered(data, sony, 200, 1, "sfu_11_lab")]
    (cube,) = load([data / "photos/cube_plus"])
    subsampled = [cube.subset(cube.folds != 0)], 13, [cube.subset(cube.folds == 0)]
    for name, (shots, copies, tested) in {"synthetic": synthetic, "subsampled": subsampled}.items():
        training, test = (
            make_samples(s, HistogramSettings(3), n, 0) for s, n in ((shots, copies), (tested, 0))
        )
        kernel, errors = Kernel("rbf", 0.5 / float(sizes(training.histograms).mean())), []
        for max_exact in (0, len(training.targets)):
            svr = BinarySvr(kernel, 0.1, max_exact).fit(training.histograms, training.targets, training.shots)
            errors.append(
                summarise(as_illuminants(svr.predict(test.histograms)), as_illuminants(test.targets)).mean
            )
        task = f"Mean error of the approximate fit to {len(training.targets):,} {name} histograms"
        yield Row(task, errors[0], "the exact fit", errors[1], unit="°")
