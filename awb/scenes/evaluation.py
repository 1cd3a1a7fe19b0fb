"""How well a method sorts pictures into classes, by the paper's protocol: shuffled 70/30 splits."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from awb.scenes import borda, weighted_vote
from awb.scenes.borda import Labels, Verdicts
from awb.scenes.descriptors import STANDARD_PIXELS, Descriptors, describe, describe_as_paper
from awb.scenes.pictures import describe_pictures, find_pictures, is_visible, read_picture
from firmware_bridge.errors import InputError

TRAINING_SHARE = 0.7
MAX_EVALUATED = 50_000
MAX_SCORES = 20_000_000  # pictures times classes


class Method(NamedTuple):
    describe: Callable[[Path], Descriptors]
    classify: Callable[[Descriptors, Labels, Descriptors], Verdicts]


METHODS = {
    "default": Method(lambda path: describe(read_picture(path, STANDARD_PIXELS)), weighted_vote.classify),
    "paper": Method(lambda path: describe_as_paper(read_picture(path)), borda.classify),
}


@dataclass(frozen=True)
class Evaluation:
    """Accuracy, precision and recall are in per cent."""

    classes: list[str]
    count: int  # of pictures
    split_accuracies: list[float]  # fused
    descriptors: dict[str, float]  # the mean accuracy of each alone
    weights: dict[str, float]  # the mean share of the vote of each
    confusion: NDArray[np.int64]  # [true class, answer], summed over the splits
    skipped: list[str]

    @property
    def accuracy(self) -> float:
        return float(np.mean(self.split_accuracies))

    @property
    def precision(self) -> list[float | None]:
        """For each class; None if it was never the answer."""
        return self._correct_share(self.confusion.sum(axis=0))

    @property
    def recall(self) -> list[float | None]:
        """For each class; None if it was never tested."""
        return self._correct_share(self.confusion.sum(axis=1))

    def _correct_share(self, totals: NDArray[np.int64]) -> list[float | None]:
        pairs = zip(self.confusion.diagonal().tolist(), totals.tolist(), strict=True)
        return [100 * correct / total if total else None for correct, total in pairs]


def evaluate(
    folder: Path, method: str = "default", *, splits: int = 20, seed: int = 0, progress: bool = False
) -> Evaluation:
    """`folder` has a folder of pictures for each class. The classifier never sees a test picture's class."""
    if method not in METHODS or splits < 1 or seed < 0:
        raise InputError(f"choose the method {' or '.join(METHODS)}, 1 split or more, and a seed from 0 up")
    class_of = _classes(folder)
    paths, descriptors, skipped = describe_pictures(
        list(class_of), METHODS[method].describe, progress=progress
    )
    classes, labels = np.unique([class_of[path] for path in paths], return_inverse=True)
    if len(classes) < 2 or len(paths) < 4:
        unread = f" ({len(skipped)} can't be read; {skipped[0]})" if skipped else ""
        raise InputError(f"{folder} needs a folder for each of 2 or more classes, and 4 pictures{unread}")
    confusion = np.zeros((len(classes), len(classes)), np.int64)
    fused, alone, weights = [], [], []
    parts = shuffled_splits(len(paths), splits, seed)
    for train, test in tqdm(parts, "Testing", splits, leave=False, unit=" splits", disable=not progress):
        known, queries = ({name: rows[part] for name, rows in descriptors.items()} for part in (train, test))
        verdicts = METHODS[method].classify(known, labels[train], queries)
        np.add.at(confusion, (labels[test], verdicts.fused), 1)
        fused.append(100 * float(np.mean(verdicts.fused == labels[test])))
        alone.append({name: 100 * np.mean(own == labels[test]) for name, own in verdicts.alone.items()})
        weights.append(verdicts.weights)
    return Evaluation(classes.tolist(), len(paths), fused, _means(alone), _means(weights), confusion, skipped)


def shuffled_splits(count: int, splits: int, seed: int) -> Iterator[tuple[Labels, Labels]]:
    """The indices of each split's training part and test part."""
    cut = round(TRAINING_SHARE * count)
    for split in range(splits):
        order = np.random.default_rng(seed + split).permutation(count)
        yield order[:cut], order[cut:]


def _classes(folder: Path) -> dict[Path, str]:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder: check the path")
    members = sorted(path for path in folder.iterdir() if path.is_dir() and is_visible(path.name))
    class_of = {path: member.name for member in members for path in find_pictures(member)}
    limit = min(MAX_EVALUATED, MAX_SCORES // max(len(members), 1))
    if len(class_of) > limit:
        raise InputError(
            f"{folder} has over {limit:,} pictures, the limit for {len(members)} classes: use fewer"
        )
    return class_of


def _means(rows: list[dict[str, float]]) -> dict[str, float]:
    return {name: float(np.mean([row[name] for row in rows])) for name in rows[0]}
