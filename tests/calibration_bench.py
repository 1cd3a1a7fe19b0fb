"""An optical bench for calibrations: lenses, dust, charts and DNGs that share no code with the product's fits."""

import json
import warnings
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import tifffile
from PIL import Image, ImageDraw, ImageFilter

from awb.calibration.draft import Draft
from awb.calibration.views import View as Cells
from awb.calibration.views import by_lamp
from firmware_bridge.colour import Illuminant, angle_deg
from firmware_bridge.sensor import Sensor
from firmware_bridge.sensor.isp import temperature_of
from firmware_bridge.simulator import spectra
from firmware_bridge.simulator.imager import Imager, Mode
from firmware_bridge.simulator.scenes import Studio
from firmware_bridge.simulator.world import View

SHAPE = (384, 512)


@dataclass(frozen=True)
class Lens:
    """What a lens does beyond the stock one. Lengths are in half-diagonals."""

    fall_off: tuple = (0.3, 0.1, 0.15)  # of red, green and blue, a half-diagonal from the axis
    axis: tuple = (0.1, -0.05)
    circle: float = np.inf  # the radius of its image

    @classmethod
    def random(cls, seed):
        """One channel loses 25 to 40% at the farthest corner, and the others less."""
        random = np.random.default_rng(seed)
        axis = random.uniform(-0.12, 0.12, 2)
        worst = random.uniform(0.25, 0.4) / np.sum((abs(axis) + np.array([0.8, 0.6])) ** 2)
        return cls(tuple(worst * random.permutation([1, *random.uniform(0.2, 0.8, 2)])), tuple(axis))

    def transmission(self, shape=SHAPE):
        y, x = ((np.arange(n) + 0.5) / n * 2 - 1 for n in shape)
        squared = np.add.outer((0.6 * y - self.axis[1]) ** 2, (0.8 * x - self.axis[0]) ** 2)[..., None]
        rim = np.clip((self.circle - np.sqrt(squared)) / 0.02, 0.003, 1)
        return (1 - np.array(self.fall_off) * squared) * rim


def dust(seed, shape=SHAPE):
    """The soft shadows of a dozen specks, and two hairs."""
    random, size = np.random.default_rng(seed), np.array(shape[::-1])
    specks, hairs = (Image.new("L", tuple(size), 255) for _ in range(2))
    for _ in range(12):
        centre, radius = random.uniform(0, size), random.uniform(0.004, 0.025) * size[0]
        ImageDraw.Draw(specks).ellipse([*centre - radius, *centre + radius], int(random.uniform(110, 240)))
    for _ in range(2):
        turns = random.uniform(0, 6.3) + np.cumsum(random.normal(0, 0.15, 30))
        path = random.uniform(0, size) + np.cumsum(np.c_[np.cos(turns), np.sin(turns)], 0) * size[0] / 70
        ImageDraw.Draw(hairs).line(path.ravel().tolist(), 70, max(size[0] // 250, 1))
    specks = specks.filter(ImageFilter.GaussianBlur(float(size[0]) / 200))
    return (np.asarray(specks) / 255 * np.asarray(hairs) / 255)[..., None]


def field(sensor, lens, kelvin=3200, level=0.7, shadows=1.0):
    light = (sensor if sensor.locus else Sensor.named("imx708")).illuminant_at(kelvin)
    return View(lens.transmission() * shadows * np.array(light) / max(light) * level, light)


def shots(sensor, view, count=4, mode=None, seed=0, **unit):
    imager = Imager(sensor, seed=seed, **unit)
    return [imager.expose(view, mode or Mode((1024, 768))) for _ in range(count)]


def tuned(draft):
    """The sensor as a program would have it, from the bytes of the file."""
    return Sensor.from_tuning(json.loads(draft.encoded()))


@cache
def stock(name="imx477", platform="pisp"):
    sensor = Sensor.named(name, platform)
    return sensor, Draft.of(sensor)


def through_isp(frame, sensor, shape=(48, 64)):
    """A blank field's mean colours after the ISP's shading, at the temperature that its gains would give."""
    kelvin = 4500
    for _ in range(4):
        linear = frame.linear_rgb(sensor, kelvin)
        cells = np.dstack(
            [
                Image.fromarray(plane).resize(shape[::-1], Image.Resampling.BOX)
                for plane in linear.transpose(2, 0, 1)
            ]
        )
        white = Illuminant.from_rgb(cells.mean(axis=(0, 1)))
        kelvin = temperature_of(white.gains, sensor.tuning)
    return cells / np.array(white)


def flatness(cells):
    """The worst angle from the mean colour in degrees, and the worst brightness against the median in percent."""
    cells = cells.reshape(-1, 3)
    return angle_deg(cells, cells.mean(axis=0)).max(), 100 * abs(
        cells[:, 1] / np.median(cells[:, 1]) - 1
    ).max()


def fresh_field(optics, lens, sensor, kelvin=3200, mode=None, shape=(48, 64)):
    """A clean field without noise, by way of the tuning of `sensor`."""
    mode = replace(mode or Mode((1024, 768)), format="SRGGB16", sensor_bits=16)
    return through_isp(shots(optics, field(optics, lens, kelvin), 1, mode, noise=0)[0], sensor, shape)


def save_dng(path, frame, model):
    """As rpicam-still lays one out, with the pixels in a sub-image, so that Raspberry Pi's tool reads it too."""
    bits, order = frame.layout.bits, frame.layout.order
    about = [
        (271, "s", 0, "Raspberry Pi"),
        (272, "s", 0, model),
        (33434, "2I", 1, (1, 100)),
        (34855, "H", 1, 100),
        (50706, "B", 4, (1, 4, 0, 0)),
    ]
    mosaic = [
        (33421, "H", 2, (2, 2)),
        (33422, "B", 4, ["RGB".index(colour) for colour in order]),
        (50714, "H", 1, int(frame.black_levels[0]) >> (16 - bits)),
        (50717, "H", 1, 2**bits - 1),
    ]
    with tifffile.TiffWriter(path) as file:
        file.write(np.zeros((16, 16, 3), np.uint8), subifds=1, subfiletype=1, extratags=about, metadata=None)
        file.write(frame.unpacked(), photometric="cfa", subfiletype=0, extratags=mosaic, metadata=None)
    return path


def chart_image(colours, corners=((0.25, 0.25), (0.75, 0.28), (0.73, 0.72), (0.27, 0.7)), shape=(768, 1024)):
    """24 colours on a black board before a grey wall. `corners` go from dark skin by way of bluish green."""
    import cv2

    board = np.full((4 * 46 + 30, 6 * 46 + 30, 3), 0.8 * colours[23], np.float32)
    for patch, colour in enumerate(colours):
        top, left = 18 + 46 * (patch // 6), 18 + 46 * (patch % 6)
        board[top : top + 40, left : left + 40] = colour
    patches = np.float32([(15, 15), (291, 15), (291, 199), (15, 199)]) - 0.5
    warp = cv2.getPerspectiveTransform(patches, np.float32(corners) * np.float32(shape[::-1]) - 0.5)
    return cv2.warpPerspective(board, warp, shape[::-1], borderValue=colours[21].tolist()).astype(np.float32)


def chart_view(sensor, light="daylight", **placing):
    """The simulator's ColorChecker spectra, on a board."""
    view = Studio(sensor).view("chart", light)
    colours = view.image[20:100:26, 15::26].reshape(24, 3)
    return replace(view, image=chart_image(colours, **placing))


def view_of(frames, sensor, side=256):
    (mean,) = by_lamp((Cells.of(frame, sensor, side) for frame in frames), must_match=False)
    return mean


def with_wider_filter(curves, cut_nm):
    """The sensor once its infrared filter has made way for one that cuts at a longer wavelength."""
    bare = spectra.without_ir_filter(curves)
    return replace(bare, curves=bare.curves / (1 + np.exp((bare.wavelengths_nm - cut_nm) / 8)))


def lit_chart(curves, lamp, chart=None, **placing):
    """A chart as a sensor with these spectral curves sees it."""
    light = spectra.built_in_lights().select(lamp)
    white = spectra.light_colours(light, curves)[0]
    colours = spectra.render(light, chart or spectra.colour_checker(), curves)[0] / white.max() * 0.7
    return View(chart_image(colours, **placing), Illuminant.from_rgb(white))


def colour_error(sensor, curves, lamp, surfaces):
    """The mean ΔE2000, by colour-science, between the surfaces under D65 and the ISP's picture of them under a lamp."""
    with warnings.catch_warnings(action="ignore"), np.printoptions():
        import colour

    lights, observer = spectra.built_in_lights(), colour.MSDS_CMFS["CIE 1931 2 Degree Standard Observer"]
    eye = spectra.Spectra(observer.wavelengths[::5], ("X", "Y", "Z"), observer.values[::5].T)
    d65, light = lights.select("cloudy"), lights.select(lamp)
    true = spectra.render(d65, surfaces, eye)[0] / spectra.light_colours(d65, eye)[0, 1]
    white = spectra.light_colours(light, curves)[0]
    matrix = sensor.to_srgb(temperature_of(Illuminant.from_rgb(white).gains, sensor.tuning))
    shown = colour.sRGB_to_XYZ(
        spectra.render(light, surfaces, curves)[0] / white @ matrix.T, apply_cctf_decoding=False
    )
    return colour.delta_E(colour.XYZ_to_Lab(true), colour.XYZ_to_Lab(shown)).mean()
