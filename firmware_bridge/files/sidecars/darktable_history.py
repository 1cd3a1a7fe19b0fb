"""darktable's history, in which each module's parameters are the bytes of a C structure."""

from __future__ import annotations

import base64
import struct
import zlib
from xml.dom.minidom import Element

from firmware_bridge.files.sidecars.circles import Circle
from firmware_bridge.files.sidecars.xmp import Xmp

OURS = "pi-awb"  # begins the name of each instance and mask that only we set

_MAX_PARAMETERS = 1 << 20
_FIRST_MASK = 1_500_000_000  # darktable numbers masks by the clock, and is past this
_BLEND_MODES = {None: 0x18, 0: 0x21, 2: 0x23}  # normal, the red channel alone, and the blue
_STANDARD_ORDERS = ("2", "4")

# The order of modules for raw files, which a sidecar must spell out once a module has several instances.
_ORDER = """
rawprepare invert temperature highlights cacorrect hotpixels rawdenoise demosaic denoiseprofile bilateral
rotatepixels scalepixels lens cacorrectrgb hazeremoval ashift flip clipping liquify spots retouch exposure
mask_manager tonemap toneequal crop graduatednd profile_gamma equalizer colorin channelmixerrgb diffuse censorize
negadoctor blurs nlmeans colorchecker defringe atrous lowpass highpass sharpen colortransfer colormapping
channelmixer basicadj colorbalance colorbalancergb rgbcurve rgblevels basecurve filmic sigmoid filmicrgb lut3d
colisa tonecurve levels shadhi zonesystem globaltonemap relight bilat colorcorrection colorcontrast velvia
vibrance colorzones bloom colorize lowlight monochrome grain soften splittoning vignette colorreconstruct
colorout clahe finalscale overexposed rawoverexposed dither borders watermark gamma
"""


class History:
    """Only an instance's last step counts, of those that have not been undone. That is the one we change."""

    def __init__(self, data: bytes) -> None:
        self.xmp = xmp = Xmp(data, "darktable", "http://darktable.sf.net/")
        if xmp.get("xmp_version") is None:
            xmp.set(xmp_version=5, raw_params=0, iop_order_version=2)
        if int(xmp.get("xmp_version") or 0) < 4:
            raise ValueError("it is from a darktable before 3.2")
        self._steps = xmp.items("history")
        if not self._steps:
            xmp.set(iop_order_version=2, iop_order_list=None)
        # Presets that are applied later would lie over our steps.
        xmp.set(auto_presets_applied=1, history_current_hash=None)
        end = int(xmp.get("history_end") or -1)
        self._end = end if 0 <= end < len(self._steps) else len(self._steps)

    def parameters(self, module: str) -> tuple[int, bytes] | None:
        """Of the first instance, with their version."""
        if (step := self._instances(module).get(0)) is None:
            return None
        text = self.xmp.get("params", step) or ""
        try:
            is_packed, inflate = text.startswith("gz"), zlib.decompressobj().decompress
            data = inflate(base64.b64decode(text[4:]), _MAX_PARAMETERS) if is_packed else bytes.fromhex(text)
        except zlib.error as error:
            raise ValueError(error) from error
        if len(data) < 12:
            raise ValueError(f"its {module} has no parameters")
        return int(self.xmp.get("modversion", step) or ""), data

    def is_free(self, module: str) -> bool:
        step = self._instances(module).get(0)
        return step is None or self.xmp.get("multi_name", step) == OURS

    @property
    def takes_instances(self) -> bool:
        """Whether we know the order of its modules, and exposure acts there on the sensor's own colours."""
        order = [module for module, _ in self._order()]
        return {"exposure", "colorin"} <= set(order) and order.index("exposure") < order.index("colorin")

    def put(self, module: str, version: int, parameters: bytes, instance: int = 0, **more: object) -> None:
        xmp, values = self.xmp, {"modversion": version, "params": parameters.hex()} | more
        if step := self._instances(module).get(instance):
            xmp.set(step, **values)
            return
        undone = self._steps[self._end :]
        for nodes, key in ((undone, "num"), (xmp.items("masks_history"), "mask_num")):
            for node in nodes:
                if (number := int(xmp.get(key, node) or 0)) >= self._end:
                    xmp.set(node, **{key: number + 1})
        values = {
            "num": self._end,
            "operation": module,
            "multi_name": "",
            "multi_priority": instance,
        } | values
        self._steps.insert(self._end, xmp.insert("history", next(iter(undone), None), **values))
        self._end += 1
        xmp.set(history_end=self._end)

    def put_masked(self, module: str, version: int, steps: list[tuple[bytes, Circle, int | None]]) -> None:
        """An instance for each step: its parameters, its mask, and its channel. They replace our earlier ones."""
        xmp, order, instances = self.xmp, self._order(), self._instances(module)
        numbers = sorted(n for n, step in instances.items() if self._is_ours(step, "multi_name"))
        for number in numbers[len(steps) :]:
            xmp.set(instances[number], enabled=0, blendop_params=None, blendop_version=None)
        while len(numbers) < len(steps):
            numbers.append(max(n for name, n in order if name == module) + 1)
            order.insert([name for name, _ in order].index(module) + 1, (module, numbers[-1]))
        xmp.set(iop_order_list=",".join(f"{name},{n}" for name, n in order))
        for n, (number, (parameters, _, channel)) in enumerate(zip(numbers, steps, strict=False)):
            blend = {"blendop_version": 11, "blendop_params": _blend(_FIRST_MASK + 2 * n, channel).hex()}
            self.put(
                module, version, parameters, number, enabled=1, multi_name=f"{OURS} lens {n + 1}", **blend
            )
        self._put_masks([circle for _, circle, _ in steps])

    def _put_masks(self, circles: list[Circle]) -> None:
        """Each step that changed a mask holds all of them. Ours join the last such set."""
        xmp = self.xmp
        masks = [(int(xmp.get("mask_num", mask) or 0), mask) for mask in xmp.items("masks_history")]
        last = max((number for number, _ in masks if number < self._end), default=self._end - 1)
        for number, mask in masks:
            if number == last and self._is_ours(mask, "mask_name"):
                xmp.sequence("masks_history").removeChild(mask)
        for n, (x, y, radius, _) in enumerate(circles):
            group = _FIRST_MASK + 2 * n
            shapes = (
                (group + 1, 1, struct.pack("<4f", x, y, 0.001, radius)),
                (group, 4, struct.pack("<3if", group + 1, group, 3, 1)),
            )
            for number, kind, points in shapes:
                values = {
                    "num": last,
                    "id": number,
                    "type": kind,
                    "name": f"{OURS} lens {n + 1}",
                    "version": 6,
                }
                values |= {"points": points.hex(), "nb": 1, "src": bytes(8).hex()}
                xmp.insert("masks_history", None, **{f"mask_{key}": value for key, value in values.items()})

    def _is_ours(self, node: Element, key: str) -> bool:
        return (self.xmp.get(key, node) or "").startswith(f"{OURS} lens")

    def _order(self) -> list[tuple[str, int]]:
        if spelled := self.xmp.get("iop_order_list"):
            words = spelled.split(",")
            return list(zip(words[::2], map(int, words[1::2]), strict=True))
        return [(name, 0) for name in _ORDER.split() if self.xmp.get("iop_order_version") in _STANDARD_ORDERS]

    def _instances(self, module: str) -> dict[int, Element]:
        steps = (step for step in self._steps[: self._end] if self.xmp.get("operation", step) == module)
        return {int(self.xmp.get("multi_priority", step) or 0): step for step in steps}


def _blend(mask: int, channel: int | None) -> bytes:
    """Version 11: through a drawn mask, in scene-referred RGB, at full opacity and with no conditions."""
    head = struct.pack("<3I2f3IfI28x", 3, 4, _BLEND_MODES[channel], 0, 100, 0, mask, 0, 0, 5)
    return head + struct.pack("<4f", 0, 0, 1, 1) * 16 + bytes(96)
