"""Adobe's Camera Raw settings, which give white balance as a temperature and a tint."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from firmware_bridge.colour import Floats, Illuminant
from firmware_bridge.files.dng import Tags
from firmware_bridge.files.sidecars.edit import Edit, Editor
from firmware_bridge.files.sidecars.xmp import Xmp
from firmware_bridge.sensor.locus import Locus

_TINT_PER_DUV = 3000
_RANGES = (2000, -150, -5), (50000, 150, 5)  # of temperature, tint and exposure
_FIRST_2012 = 6.6  # the process version from which Exposure2012 counts


class Lightroom(Editor):
    def sidecar_of(self, path: Path) -> Path:
        upper = path.with_suffix(".XMP")
        return upper if upper.exists() else path.with_suffix(".xmp")

    def edited(self, old: bytes, edit: Edit) -> bytes:
        factors, stops = edit.multipliers(edit.own_shading)
        locus = Locus(lambda kelvins: _matrices(edit.tags, kelvins))
        kelvin, duv = locus.temperature_and_tint(Illuminant.from_rgb(1 / factors))
        wanted = kelvin, _TINT_PER_DUV * duv, stops - edit.tags.baseline_ev
        kelvin, tint, stops = allowed = np.clip(wanted, *_RANGES)
        if (allowed != wanted).any():
            self.notes.add("some shots need more than Lightroom's sliders allow: use --output for those")
        if edit.pi_frame and edit.own_shading is None:
            self.notes.add(
                "Lightroom can't be given these DNGs' lens shading, so the colour is right in the middle, "
                "or at --grey: for the corners too, use --output or another editor, or shoot with awb"
            )
        xmp = Xmp(old, "crs", "http://ns.adobe.com/camera-raw-settings/1.0/")
        version = xmp.get("ProcessVersion") or ("5.0" if xmp.get("Exposure") else "11.0")
        exposure = "Exposure2012" if float(version) >= _FIRST_2012 else "Exposure"
        xmp.set(
            ProcessVersion=version, WhiteBalance="Custom", Temperature=round(kelvin), Tint=f"{round(tint):+d}"
        )
        xmp.set(None, **{exposure: f"{stops:+.2f}", "HasSettings": "True"})
        return bytes(xmp)


def _matrices(tags: Tags, kelvins: Floats) -> Floats:
    """Between a DNG's two calibrations, its matrix is interpolated by the inverse of the temperature."""
    if len(tags.calibrations) < 2:
        return np.asarray(tags.xyz_to_camera)
    (warm_k, warm), (cool_k, cool) = sorted(tags.calibrations, key=lambda each: each[0])
    share = np.interp(1 / kelvins, (1 / cool_k, 1 / warm_k), (0, 1))[:, None, None]
    return np.asarray(cool + share * (warm - cool))
