"""The neural network of Cardei, Funt and Barnard (2002): a binary histogram in, r and g out."""

from __future__ import annotations

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor

from awb.estimation.models.paper_histograms import HistogramSettings, set_bins
from firmware_bridge.colour import Floats
from firmware_bridge.frames.sample import Thumbnail
from training.paper.samples import Samples, as_illuminants, used_bins
from training.rivals.base import Rival

_HIDDEN = (200, 40)
_PRESENTATIONS = 200_000  # of a histogram, over all epochs
_MAX_EPOCHS = 100


class NeuralNetwork(Rival):
    """Two hidden layers of sigmoid units. Bins that no training image sets get no input."""

    def __init__(self, samples: Samples, settings: HistogramSettings, seed: int) -> None:
        self._settings, self._used = settings, used_bins(samples.histograms)
        self._mean, self._spread = samples.targets.mean(axis=0), samples.targets.std() + 1e-6
        epochs = int(np.clip(_PRESENTATIONS // len(samples.targets), 3, _MAX_EPOCHS))
        self._network = MLPRegressor(
            hidden_layer_sizes=_HIDDEN,
            activation="logistic",
            batch_size=min(64, len(samples.targets)),
            max_iter=epochs,
            random_state=seed,
        )
        targets = ((samples.targets - self._mean) / self._spread).astype(np.float32)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # the epochs are a budget
            self._network.fit(samples.histograms[:, self._used], targets)

    def colour(self, thumbnail: Thumbnail) -> Floats:
        inputs = np.isin(self._used, set_bins(thumbnail, self._settings)).astype(np.float32)
        return np.asarray(as_illuminants(self._network.predict(inputs[None]) * self._spread + self._mean)[0])
