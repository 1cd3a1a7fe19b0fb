"""An evaluation, for people and for other programs."""

import statistics
from collections.abc import Iterator

from awb.scenes.evaluation import Evaluation


def as_json(result: Evaluation) -> dict[str, object]:
    classes = zip(result.classes, result.precision, result.recall, strict=True)
    return {
        "accuracy": result.accuracy,
        "accuracy_sd": statistics.pstdev(result.split_accuracies),
        "split_accuracies": result.split_accuracies,
        "descriptors": result.descriptors,
        "weights": result.weights,
        "classes": {name: {"precision": precision, "recall": recall} for name, precision, recall in classes},
        "confusion": result.confusion.tolist(),
        "count": result.count,
        "skipped": result.skipped,
    }


def as_lines(result: Evaluation) -> Iterator[str]:
    splits = result.split_accuracies
    width = max(map(len, [*result.descriptors, *result.classes, "Descriptor"]))

    def row(name: str, *cells: str | float | None) -> str:
        texts = (cell if isinstance(cell, str) else "-" if cell is None else f"{cell:.1f}%" for cell in cells)
        return name.ljust(width) + "".join(text.rjust(11) for text in texts)

    yield f"{result.count} pictures in {len(result.classes)} classes; shuffled 70/30 splits: {len(splits)}"
    spread = f"standard deviation {statistics.pstdev(splits):.1f}; {min(splits):.1f}% to {max(splits):.1f}%"
    yield f"Accuracy {result.accuracy:.1f}% ({spread})"
    yield "\n" + row("Descriptor", "Alone", "Vote")
    yield from (row(name, alone, 100 * result.weights[name]) for name, alone in result.descriptors.items())
    yield "\n" + row("Class", "Precision", "Recall")
    yield from map(row, result.classes, result.precision, result.recall)
