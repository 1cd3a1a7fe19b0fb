"""--method, and the settings of the paper's."""

from __future__ import annotations

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from awb.cli.options import numbers
from firmware_bridge.errors import InputError
from training.cli.options import whole_number

if TYPE_CHECKING:
    from training.paper.method import Options
    from training.shots import Shots

_PAPER_ONLY = ("growing", "kernel", "kernel_parameter", "penalty", "paper_grid", "subsample")


def add_method_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--method",
        choices=("default", "paper-2d", "paper-3d"),
        default="default",
        help="ours, or Funt and Xiong's on 2D or 3D histograms",
    )
    group = parser.add_argument_group("the paper's methods", "k-fold selection chooses what is not given")
    group.add_argument(
        "--growing",
        type=_growing,
        metavar="C,I,N",
        help="region growing: gaps in chromaticity and intensity, and the fewest cells; or paper, or none",
    )
    group.add_argument("--kernel", choices=("linear", "polynomial", "rbf", "sigmoid"))
    group.add_argument("--kernel-parameter", type=float, metavar="X", help="its degree, γ or offset")
    group.add_argument("--penalty", type=float, metavar="C", help="the cost of errors")
    group.add_argument(
        "--paper-grid", action="store_true", default=None, help="try only the paper's 32 candidates"
    )
    group.add_argument(
        "--subsample", type=whole_number(0), metavar="N", help="add N thinned copies of each histogram"
    )


def _growing(text: str) -> tuple[float, ...]:
    """The fields of a RegionGrowing, whose defaults are the paper's."""
    if text == "paper":
        return ()
    chromaticity, intensity, cells = numbers("0.005,0.1,5")("0,0,1" if text == "none" else text)
    if not (0 <= chromaticity <= 1 and 0 <= intensity <= 1 and cells in range(1, 4097)):
        raise ArgumentTypeError(f"give two gaps of 0 to 1 and 1 to 4096 cells, not {text!r}")
    return chromaticity, intensity, int(cells)


def paper_options(args: Namespace) -> Options | None:
    """None for the default method."""
    if args.method == "default":
        if given := [name for name in _PAPER_ONLY if getattr(args, name) is not None]:
            raise InputError(
                f"--{given[0].replace('_', '-')} is for the paper's methods: add --method paper-3d"
            )
        return None

    from awb.estimation.models.paper_histograms import RegionGrowing
    from training.paper.method import Options

    return Options(
        dimensions=2 if args.method == "paper-2d" else 3,
        growing=None if args.growing is None else RegionGrowing(*args.growing),
        kernel=args.kernel,
        parameter=args.kernel_parameter,
        penalty=args.penalty,
        paper_grid=bool(args.paper_grid),
        copies=args.subsample or 0,
        seed=args.seed,
    )


def fitter(args: Namespace) -> Callable[[Sequence[Shots]], bytes]:
    """From training shots to a model file."""
    if options := paper_options(args):
        from training.paper import method

        return partial(method.fit, options=options)

    from training import default

    return partial(default.fit, seed=args.seed)
