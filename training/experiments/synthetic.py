"""Training on synthetic images: Table 2, Figure 1 and Table 3."""

from __future__ import annotations

from functools import partial
from pathlib import Path

from awb.estimation.estimator import load_predictor
from awb.estimation.models.model_file import ModelFile
from awb.estimation.models.paper_histograms import NO_GROWING
from firmware_bridge.sensor import Sensor
from training.comparison import Comparison, baselines
from training.datasets import load
from training.evaluation import predict
from training.experiments import DIMENSIONS, Result, Row, measures
from training.metrics import score
from training.paper.kernels import Kernel
from training.paper.method import Options, fit, fit_predictor
from training.progress import progress
from training.protocols import by_fold, cross_validate
from training.rivals.trained import trained_rivals
from training.shots import Shots, count
from training.spectra_files import read_sensor_curves, read_spectra
from training.synthesis import synthesize

_SCENES = (8, 16, 32, 64, 128, 256, 512, 1024)
_TEST_SCENES = 200
_PI_SCENES = 64  # for each sensor: the most that still gets an exact fit
_PI_SENSORS = ("imx219", "imx296", "imx477", "imx708")  # those with known curves


def rendered(folder: Path, sensor: Sensor, scenes: int, seed: int, lights: str = "sfu_102") -> Shots:
    """Scenes of the paper's 1,995 surfaces."""
    return synthesize(
        scenes,
        read_spectra(folder / "spectra/surfaces/sfu_1995.csv"),
        read_spectra(folder / f"spectra/lights/{lights}.csv"),
        read_sensor_curves(folder / f"spectra/sensors/{sensor.name}.csv"),
        sensor,
        seed,
    )


def table_2(folder: Path, seed: int, max_scenes: int) -> Result:
    """As in the paper, synthetic colours are histogrammed without region growing."""
    sony = Sensor.uncalibrated("sony_dxc930")
    test = rendered(folder, sony, _TEST_SCENES, seed + 1, "sfu_11_lab")
    rows: list[Row] = []
    for scenes in progress([size for size in _SCENES if size <= max_scenes], "table 2"):
        training = [rendered(folder, sony, scenes, seed)]
        for dimensions in DIMENSIONS:
            model = fit(training, Options(dimensions, NO_GROWING, seed=seed))
            selection = ModelFile.open(model).metadata.provenance["selection"]
            errors = score([predict(load_predictor(model), test)], [test])
            rows.append(
                {
                    "Scenes": scenes,
                    "Histogram": f"{dimensions}D",
                    "Best of the paper's 32": _described(selection["best_of_paper_grid"]),
                    "Chosen": _described(selection),
                    "RMS angle": errors.rms,
                    "RMS distance × 100": 100 * errors.distance_rms,
                }
            )
    return Result(
        f"Table 2 and Figure 1: tested on {len(test):,} images of other scenes, under 11 lamps", rows
    )


def _described(trial: Row) -> str:
    return f"{Kernel(trial['kernel'], trial['parameter'])}, C={trial['penalty']:g}"


def table_3(folder: Path, seed: int, max_scenes: int) -> Result:
    real = load(folder / f"photos/raspberry_pi_pisp/{name}.npz" for name in _PI_SENSORS)
    training = [rendered(folder, part.sensor, min(_PI_SCENES, max_scenes), seed) for part in real]
    methods = {f"SVR {d}D": partial(fit_predictor, options=Options(d, seed=seed)) for d in DIMENSIONS}
    estimates = {
        name: [predict(method([own]), part) for own, part in zip(training, real, strict=True)]
        for name, method in progress((methods | trained_rivals(seed)).items(), "table 3")
    }
    for name, method in methods.items():
        by_folds = [cross_validate(method, [part], by_fold([part]))[0] for part in real]
        estimates[f"{name}, trained on the real shots instead"] = by_folds
    title = f"Table 3: trained on {len(training[0]):,} synthetic images a sensor, tested on {count(real)} Pi shots"
    comparison = Comparison(title, real, estimates | baselines(real))
    rows = [{"Method": name} | measures(summary) for name, summary in comparison.summaries.items()]
    return Result("\n".join([title, *comparison.remarks]), rows)
