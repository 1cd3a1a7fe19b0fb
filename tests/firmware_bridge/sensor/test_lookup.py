import pytest

from firmware_bridge.sensor import lookup, modes


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Puts a file under an empty root folder."""
    monkeypatch.setattr(lookup, "ROOT", tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for name in ("XDG_CONFIG_HOME", "LIBCAMERA_IPA_CONFIG_PATH"):
        monkeypatch.delenv(name, raising=False)

    def install(place, text='{"rpi.awb": {}}'):
        (path := tmp_path / place).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return str(path)

    return install


def source():
    return lookup.find("IMX708", "pisp")[2]


def test_each_place_outranks_the_last_as_in_libcamera(install, tmp_path, monkeypatch):
    install("home/libcamera/src/ipa/rpi/pisp/data/imx708.json")  # where only picamera2's helper looks
    assert source().startswith("built-in")
    for folder in ("usr/local/share/libcamera/ipa", "usr/share/libcamera/ipa", "etc/libcamera/ipa"):
        assert install(f"{folder}/rpi/pisp/imx708.json") == source()
    for place, folder in (("etc", "system"), ("home/.config", "own")):
        settings = f"version: 1\nconfiguration:\n  ipa:\n    config_paths:\n      - {tmp_path / folder}\n"
        install(f"{place}/libcamera/configuration.yaml", settings)
        assert install(f"{folder}/rpi/pisp/imx708.json") == source()
    monkeypatch.setenv("LIBCAMERA_IPA_CONFIG_PATH", f"{tmp_path}/none::{tmp_path}/listed")
    assert source() == str(tmp_path / "etc/libcamera/ipa/rpi/pisp/imx708.json")
    assert install("listed/rpi/pisp/imx708.json") == source()


@pytest.mark.parametrize("prefix", ["usr", "usr/local"])
def test_the_libcamera_that_is_loaded_has_its_own_folders(install, prefix):
    paths = {p: install(f"{p}/share/libcamera/ipa/rpi/pisp/imx708.json") for p in ("usr", "usr/local")}
    install(
        "proc/self/maps", f"7f00-7f10 r-xp 0 b3:02 1   /{prefix}/lib/aarch64-linux-gnu/libcamera.so.0.7.1\n"
    )
    assert source() == paths[prefix]


@pytest.mark.parametrize(
    ("name", "order", "flips"),
    [
        ("imx708_wide", "BGGR", (False, False)),  # mounted upside down, so this is its upright order
        ("imx219", "RGGB", (True, True)),
        ("imx477", "GBRG", (True, False)),
        ("ov5647", "GBRG", (False, False)),
        ("imx519", "GBRG", (False, True)),
    ],
)
def test_flips_count_from_the_upright_picture(name, order, flips):
    framing = modes.framing_of(name, (64, 48), order)
    assert (framing.hflip, framing.vflip) == flips
