"""The page itself. Pictures are embedded, and it runs no script."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Mapping
from html import escape
from pathlib import Path
from string import Template

import numpy as np

from firmware_bridge.colour import Floats, Gains, Illuminant, angle_deg
from firmware_bridge.frames.rendering import encode_picture, render, to_srgb8
from firmware_bridge.support.storage import write_atomically
from training.comparison import Comparison
from training.metrics import COLUMNS, Summary, as_scored
from training.report import plots
from training.shots import Shots

_WORST = 12


def write_report(path: Path, comparison: Comparison) -> None:
    shots, subject = comparison.shots, comparison.subject
    truths = np.concatenate([part.illuminants for part in shots])
    scored = {
        name: np.concatenate([as_scored(*pair) for pair in zip(estimates, shots, strict=True)])
        for name, estimates in comparison.estimates.items()
    }
    errors = {name: angle_deg(estimates, truths) for name, estimates in scored.items()}
    places = [(part, index) for part in shots for index in range(len(part))]
    estimates, worst = np.concatenate(comparison.estimates[subject]), np.argsort(-errors[subject])[:_WORST]
    cameras = comparison.by_camera()
    photographs = []
    for row in worst.tolist():
        part, index = places[row]
        photographs.append(_photograph(part, index, estimates[row], errors[subject][row]))

    page = Template(Path(__file__).with_name("page.html").read_text(encoding="utf-8")).substitute(
        title=escape(comparison.title),
        remarks="".join(f"<p class=remark>{escape(remark)}</p>" for remark in comparison.remarks),
        headline=_headline(comparison.summaries[subject], comparison.summaries["grey world"]),
        methods=_table("Method", comparison.summaries, subject),
        cameras=f"<h2>By camera</h2>{_table('Set and camera', cameras)}" if len(cameras) > 1 else "",
        distribution=_url(plots.error_distribution(errors), "svg+xml"),
        chromaticities=_url(plots.chromaticities(scored[subject], truths), "svg+xml"),
        worst="".join(photographs),
    )
    write_atomically(path, page.encode(errors="replace"))


def _headline(ours: Summary, grey: Summary) -> str:
    return "".join(
        f"<div><b>{own:.2f}°</b>{name}<small>grey world {other:.2f}°</small></div>"
        for name, own, other in (
            ("mean error", ours.mean, grey.mean),
            ("median error", ours.median, grey.median),
            ("worst quarter", ours.worst25, grey.worst25),
        )
    )


def _table(title: str, summaries: Mapping[str, Summary], subject: str | None = None) -> str:
    """In a table of methods, the best figure of each column stands out."""
    best = np.min([summary.columns() for summary in summaries.values()], axis=0)
    widest = max(summary.mean for summary in summaries.values()) or 1.0
    rows = []
    for name, summary in summaries.items():
        count, *figures = summary.columns()
        cells = "".join(
            f"<td{' class=best' if subject and figure == least else ''}>{figure:.2f}"
            for figure, least in zip(figures, best[1:], strict=True)
        )
        bar = f"<td class=bar><i style='width:{summary.mean / widest:.0%}'></i>"
        rows.append(
            f"<tr{' class=subject' if name == subject else ''}><th>{escape(name)}{bar}<td>{count:,}{cells}"
        )
    header = "".join(f"<th>{name}" for name in (title, "", *COLUMNS))
    return f"<div class=scroll><table><thead><tr>{header}<tbody>{''.join(rows)}</table></div>"


def _photograph(shots: Shots, index: int, estimate: Floats, error_deg: float) -> str:
    thumbnail, sensor = shots.thumbnails[index], shots.sensor
    pictures = {
        "before": to_srgb8(thumbnail, Gains(1.0, 1.0), np.eye(3)),
        "after": render(thumbnail, sensor, Illuminant.from_rgb(estimate).gains),
        "by its label": render(thumbnail, sensor, Illuminant.from_rgb(shots.illuminants[index]).gains),
    }
    figures = "".join(
        f"<figure><img alt='' src='{_url(encode_picture(pixels, '.png'), 'png')}'>"
        f"<figcaption>{name}</figcaption></figure>"
        for name, pixels in pictures.items()
    )
    name = f"<span title='{escape(shots.title)}'>{escape(shots.names[index])}</span>"
    return f"<article><h3><b>{error_deg:.1f}°</b>{name}</h3>{figures}</article>"


def _url(picture: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{b64encode(picture).decode()}"
