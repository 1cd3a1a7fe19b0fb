"""`python -m firmware_bridge.catalogue FOLDER`: rebuild the built-in sensors from libcamera's tunings."""

from __future__ import annotations

import sys
from pathlib import Path

import msgspec
import numpy as np
from msgspec.structs import replace

from firmware_bridge.sensor.lookup import PLATFORMS, PROFILES
from firmware_bridge.sensor.shading import as_grid, resample
from firmware_bridge.sensor.tuning import COMPACT_GRID, Ccms, ShadingTable, Tuning
from firmware_bridge.sensor.tuning_file import read_tuning
from firmware_bridge.support.storage import write_atomically


def compact(tuning: Tuning) -> Tuning:
    """The same calibration with coarser shading tables and fewer digits."""

    def coarse(table: tuple[float, ...]) -> tuple[float, ...]:
        return tuple(resample(as_grid(table), COMPACT_GRID).round(3).ravel().tolist()) if table else ()

    def coarse_tables(tables: tuple[ShadingTable, ...]) -> tuple[ShadingTable, ...]:
        return tuple(ShadingTable(entry.ct, coarse(entry.table)) for entry in tables)

    alsc = replace(
        tuning.alsc,
        calibrations_Cr=coarse_tables(tuning.alsc.calibrations_Cr),
        calibrations_Cb=coarse_tables(tuning.alsc.calibrations_Cb),
        luminance_lut=coarse(tuning.alsc.luminance_lut),
    )
    ccms = (replace(entry, ccm=tuple(np.round(entry.ccm, 4).tolist())) for entry in tuning.ccm.ccms)
    modes = {name: mode for name, mode in tuning.awb.modes.items() if name == "auto"}
    return replace(tuning, alsc=alsc, ccm=Ccms(tuple(ccms)), awb=replace(tuning.awb, modes=modes))


def rebuild_profiles(folder: Path) -> None:
    profiles = {
        platform: {
            path.stem: compact(read_tuning(path))
            for path in sorted((folder / platform).glob("*.json"))
            if not path.stem.endswith(("_mono", "_scientific"))
        }
        for platform in PLATFORMS
    }
    write_atomically(PROFILES, msgspec.json.encode(profiles) + b"\n")


if __name__ == "__main__":
    rebuild_profiles(Path(sys.argv[1]))
