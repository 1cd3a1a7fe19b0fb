"""Sidecars, as text and, where they are installed, through the real editors."""

import re
import struct
import warnings
from xml.etree import ElementTree

import numpy as np
import pytest

from awb.cli import main
from firmware_bridge.colour import Gains
from firmware_bridge.files.images import read_image
from firmware_bridge.files.sidecars import Sidecars
from firmware_bridge.frames.rendering import render
from firmware_bridge.region import Region
from firmware_bridge.sensor import Sensor
from firmware_bridge.simulator.world import View
from tests.photographs import view
from tests.raw_reference import CANON_5D, write_dng
from tests.timelapses import SRGB8_TO_LINEAR, cast_deg, developed, needs, write_our_dng, write_picamera2_dng

CRS, DARKTABLE = "{http://ns.adobe.com/camera-raw-settings/1.0/}", "{http://darktable.sf.net/}"
CARDS = [Region(x, y, 0.06, 0.06) for x, y in ((0.03, 0.03), (0.47, 0.47), (0.77, 0.77), (0.2, 0.6))]
XMP = """<?xpacket begin="" id="W5M0MpCehiHzreSzNTczkc9d"?><x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><!-- mine -->
<rdf:Description xmlns:crs="http://ns.adobe.com/camera-raw-settings/1.0/" xmlns:darktable="http://darktable.sf.net/"
 {}>{}</rdf:Description></rdf:RDF></x:xmpmeta>"""


def write(editor, path, gains=Gains(2, 1.5), exposure_ev=0.5):  # noqa: B008
    file = read_image(path)
    Sidecars(editor, [file.sensor.temperature_and_tint(gains.illuminant)[0]]).write(
        path, file, gains, exposure_ev
    )


@pytest.fixture
def shot(tmp_path):
    return write_dng(tmp_path / "a.dng", view().image[::8, ::8])


@pytest.mark.parametrize(
    "editor", [pytest.param(e, marks=needs(f"{e}-cli")) for e in ("rawtherapee", "darktable")]
)
@pytest.mark.parametrize(
    ("maker", "name", "light"),
    [
        ("awb", "imx219", "tungsten"),
        ("picamera2", "imx219", "tungsten"),
        ("picamera2", "imx708", "daylight"),
        ("another camera", "imx477", "fluorescent"),
    ],
)
def test_the_real_editor_makes_our_picture(tmp_path, editor, maker, name, light):
    sensor, path = Sensor.named(name), tmp_path / "a.dng"
    scene = view(light, sensor=sensor)
    image = scene.image * 0.5
    for x, y, *_ in CARDS:
        image[Region(x - 0.02, y - 0.02, 0.1, 0.1).slices(*image.shape[:2])] = 0.3 * np.array(scene.light)
    if maker == "awb":
        write_our_dng(path, View(image, scene.light), sensor)
    elif maker == "picamera2":
        write_picamera2_dng(path, View(image, scene.light), sensor, Gains(2.4, 1.4))
    else:
        write_dng(path, image)
    for exposure_ev in (-1, 0.5):  # the second is laid over the first
        write(editor, path, scene.light.gains, exposure_ev)
    file, theirs = read_image(path), developed(editor, path)
    ours = SRGB8_TO_LINEAR[render(file.image, file.sensor, scene.light.gains, 2**0.5)]
    casts = [cast_deg(theirs, card) for card in CARDS]
    print(f"{editor}, {maker}, {name}: {max(casts):.2f}°")
    assert max(casts) < 1
    assert theirs.mean(axis=(0, 1)) == pytest.approx(ours.mean(axis=(0, 1)), rel=0.05)


@pytest.mark.parametrize(("mark", "newline"), [("", "\n"), ("\ufeff", "\r\n")])
def test_a_processing_profile_keeps_its_other_edits(tmp_path, mark, newline):
    path = write_our_dng(tmp_path / "a.dng", view())
    kept = ["# Café", "[Exposure]", "Contrast=12", "[RAW]", "FlatFieldFile=/my/flat.dng", "[Crop]", "X = 4"]
    sidecar = tmp_path / "a.dng.pp3"
    sidecar.write_bytes((mark + newline.join([*kept[:2], "Compensation = 3", *kept[2:]])).encode())
    write("rawtherapee", path)
    first = sidecar.read_bytes()
    write("rawtherapee", path)
    lines = first.decode().split(newline)
    assert ([line for line in lines if line in kept], sidecar.read_bytes()) == (kept, first)
    assert [float(line[13:]) for line in lines if line.startswith("Compensation")] == pytest.approx(
        [0.5], abs=0.3
    )


def test_darktables_history_keeps_its_other_steps_and_those_that_were_undone(shot):
    def step(number, module, parameters):
        values = {
            "num": number,
            "operation": module,
            "modversion": 6,
            "params": parameters,
            "multi_priority": 0,
        }
        return "<rdf:li " + " ".join(f'darktable:{key}="{value}"' for key, value in values.items()) + "/>"

    exposure = struct.pack("<i4fi", 0, -0.01, 2, 50, -4, 1).hex()
    steps = step(0, "exposure", exposure) + step(1, "sharpen", "abcd") + step(2, "grain", "ef")
    sidecar = shot.with_name("a.dng.xmp")
    heading = 'darktable:xmp_version="5" darktable:history_end="2"'
    sidecar.write_text(
        XMP.format(heading, f"<darktable:history><rdf:Seq>{steps}</rdf:Seq></darktable:history>")
    )
    for _ in range(2):
        write("darktable", shot)
    items = ElementTree.parse(sidecar).iterfind(".//{*}li")
    assert [tuple(item.get(DARKTABLE + key) for key in ("num", "operation", "params")) for item in items] == [
        ("0", "exposure", struct.pack("<i4fi", 0, -0.01, 0.5, 50, -4, 1).hex()),
        ("1", "sharpen", "abcd"),
        ("2", "temperature", struct.pack("<4f", 2, 1, 1.5, 1).hex()),
        ("3", "grain", "ef"),
    ]
    assert re.search('history_end="3"', sidecar.read_text())


def test_darktables_masks_do_not_pile_up(tmp_path):
    path = write_picamera2_dng(tmp_path / "a.dng", view(), Sensor.named("imx708"), Gains(2, 2))
    made = []
    for _ in range(2):
        write("darktable", path)
        made.append(ElementTree.canonicalize(from_file=f"{path}.xmp"))
    assert (made[0] == made[1], "pi-awb lens 1" in made[0]) == (True, True)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize(("kelvin", "duv"), [(2850, 0), (6500, 0.0032), (4200, -0.01)])
def test_lightrooms_fields_name_the_light_and_the_rest_stays(shot, kelvin, duv, encoding):
    with warnings.catch_warnings(action="ignore"):
        import colour
    xyz = colour.xy_to_XYZ(colour.UCS_uv_to_xy(colour.temperature.CCT_to_uv_Robertson1968([kelvin, duv])))
    red, green, blue = np.array(CANON_5D) @ xyz
    sidecar = shot.with_suffix(".xmp")
    sidecar.write_text(
        XMP.format('crs:Clarity2012="+9" crs:Look="Été &amp;&#xA;co"', "<crs:Tint>5</crs:Tint>"), encoding
    )
    write("lightroom", shot, Gains(green / red, green / blue))
    (description,) = ElementTree.parse(sidecar).iterfind(".//{*}Description")
    fields = {key.removeprefix(CRS): value for key, value in description.items()}
    assert int(fields["Temperature"]) == pytest.approx(kelvin, rel=0.01)
    assert int(fields["Tint"]) == pytest.approx(3000 * duv, abs=1.5)
    assert (fields["WhiteBalance"], fields["Clarity2012"], fields["Look"]) == ("Custom", "+9", "Été &\nco")
    assert (len(description), "<!-- mine -->" in sidecar.read_text()) == (0, True)


@pytest.mark.parametrize(
    ("editor", "name"), [("rawtherapee", "a.dng.pp3"), ("darktable", "a.dng.xmp"), ("lightroom", "a.xmp")]
)
def test_a_damaged_sidecar_costs_one_line_and_is_left_alone(shot, capsys, editor, name):
    shot.with_name(name).write_text("<half")
    shot.with_name("b.dng").write_bytes(shot.read_bytes())
    assert main(["estimate", str(shot.parent), "--smooth", "--sidecars", editor]) == 1
    assert (capsys.readouterr().err.count("\n"), shot.with_name(name).read_text()) == (1, "<half")
    assert shot.with_name("b" + name[1:]).exists()
