import random
from urllib.parse import unquote, urlsplit

import pytest

from firmware_bridge.cameras.settings import CameraSettings
from firmware_bridge.errors import InputError
from firmware_bridge.opening import open_camera
from firmware_bridge.support.addresses import Address
from firmware_bridge.video.recording import Recording


@pytest.mark.parametrize("place", ["127.0.0.1:8554/cam", "localhost/a/b", "nas", "[::1]:554/cam"])
def test_any_password_reaches_the_server_whole_and_is_never_shown(place):
    choices = random.Random(0).choices
    for length in range(400):
        password = "".join(choices("/#?[]@:&+ é\\'Z7", k=1 + length % 9))
        address = Address.parse(f"RTSP://pi:{password}@{place}?token=Z")
        parts = urlsplit(address.url)
        assert (parts.username, unquote(parts.password), parts.query) == ("pi", password, "token=Z")
        assert str(address) == f"rtsp://{place}"


@pytest.mark.parametrize(
    ("given", "url", "shown"),
    [
        ("pi:a%2Fb%@nas/cam", "pi:a%2Fb%25@nas/cam", "nas/cam"),
        ("127.0.0.1:554/live@2", "127.0.0.1:554/live@2", "…"),
        ("pi:se@cr.et/x@nas/cam", "pi:se@cr.et/x@nas/cam", "…"),
    ],
)
def test_a_standard_address_keeps_its_meaning_and_a_doubtful_one_is_not_shown(given, url, shown):
    address = Address.parse(f"rtsp://{given}")
    assert (address.url, str(address)) == (f"rtsp://{url}", f"rtsp://{shown}")


@pytest.mark.parametrize(
    "destination",
    [
        "rtmp://localhost/live/SECRET",
        "srt://localhost?passphrase=SECRET",
        "rtsp:/pi:SECRET@nas",
        "rtsp://pi:SECRET",
    ],
)
def test_a_refused_address_is_not_quoted(destination):
    with pytest.raises(InputError, match="rtsp://") as refusal:
        Recording(destination, None, 1)
    assert "SECRET" not in str(refusal.value)


def test_a_mistyped_streamers_address_is_not_quoted():
    with pytest.raises(InputError, match="there is no camera") as refusal:
        open_camera(CameraSettings("http:/pi:SECRET@localhost"))
    assert "SECRET" not in str(refusal.value)
