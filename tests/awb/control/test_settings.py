import pytest

from awb.config import read_config
from awb.control.settings import Settings
from firmware_bridge.errors import InputError

CLEAN = """
[balance]
mode = "timelapse"
kelvin_range = [3000, 6500]
mask = [[0, 0, 1, 0.25]]

[profiles.night]
gains = [1.2, 2.5]

[day_night]
night = "night"
"""


def read(tmp_path, text, **details):
    (tmp_path / "awb.toml").write_text(text, **details)
    return read_config(tmp_path / "awb.toml")


def test_a_file_as_people_type_it_reads_like_a_clean_one(tmp_path):
    typed = (
        CLEAN.replace("[balance]", "[Balance]")
        .replace("kelvin_range", "Kelvin-Range")
        .replace('"timelapse"', '"TimeLapse"')
    )
    typed = typed.replace("[[0, 0, 1, 0.25]]", "[0, 0, 1, 0.25]").replace("3000", '"3000"')
    clean = read(tmp_path, CLEAN)
    assert read(tmp_path, typed, encoding="utf-8-sig", newline="\r\n") == clean
    assert (clean.settings.kelvin_range, clean.profiles["night"]["gains"].blue) == ((3000, 6500), 2.5)
    assert read(tmp_path, "").settings == Settings()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[balance]\nwarmht = 0.5", "unknown setting 'warmht' in .balance.: did you mean 'warmth'"),
        ("[profiles.Day]\n[profiles.day]", "Day.*day.*one name"),
        ("[balance]\ngains = [1e308, 1e-308]", "no light needs"),
        ("[said]", "unknown setting"),
        ("[balanse]", "did you mean 'balance'"),
        ("preset = 'cloudy'", "put it under .balance."),
        ("[profiles.a]\nkelvin = 3000", "did you mean 'temperature_k'"),
        ("[balance]\ngrey = 'card'", "did you mean 'chart'"),
        ("[mqtt]\nhost = 'mqtt://broker:1883'", "IP address alone"),
        ("[balance]\npreset = 'cloudey'", "did you mean 'cloudy'"),
        ("[balance]\nmode = 'x'", "choose from auto, lock, once, timelapse"),
        ("[balance]\ntemperature_k = 300", "the nearest valid value is 1500"),
        ("[balance]\nwarmth = 50", "the nearest valid value is 1"),
        ("[balance]\nwarmth = nan", "warmth"),
        ("[balance]\ngains = [0, 0]", "above zero"),
        ("[balance]\ngains = [2, 2]\npreset = 'cloudy'", "only one"),
        ("[balance]\ntint = 0.01", "temperature_k"),
        ("[balance]\nkelvin_range = [6000, 3000]", "low to high"),
        ("[balance]\nregion = [100, 100, 640, 480]", "fractions"),
        ("[day_night]\nnight = 'a'\nnight_below_lux = 50", "take turns"),
        ("[balance]\nwarmth = 0,5", "line 2"),
    ],
)
def test_a_mistake_is_named_with_the_nearest_valid_choice(tmp_path, text, message):
    with pytest.raises(InputError, match=rf"awb\.toml.*{message}"):
        read(tmp_path, text)


def test_a_tilde_before_no_users_name_is_part_of_the_path(tmp_path):
    config = read(tmp_path, "model = '~models/a.onnx'\n[camera]\nsource = '~shots'")
    assert (config.model, config.camera.source) == (f"{tmp_path}/~models/a.onnx", f"{tmp_path}/~shots")
