"""The page in a real Chromium, against a running service."""

import shutil

import pytest

from firmware_bridge.colour import angle_deg
from firmware_bridge.errors import CameraError
from tests.calibration_bench import Lens, field
from tests.libcamera_stand_in.fixtures import wait_until
from tests.serving import serving

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=30_000)

DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 360, "height": 740}


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def service():
    with serving(camera={"source": "sim", "size": (256, 192), "frame_rate": 10}) as service:
        yield service


@pytest.fixture
def visit(browser, service):
    """Opens pages, and checks at the end that none had an error or asked anything of another host."""
    pages, faults = [], []

    def visit(url, viewport=DESKTOP):
        pages.append(page := browser.new_page(viewport=viewport, has_touch=viewport is PHONE))
        page.on("pageerror", faults.append)
        page.on(
            "request", lambda request: request.url.startswith(service.entry.url) or faults.append(request)
        )
        page.goto(url, wait_until="domcontentloaded")
        expect(page.locator("#state")).to_have_text("settled")
        page.wait_for_function("() => document.getElementById('viewer').style.getPropertyValue('--aspect')")
        return page

    yield visit
    for page in pages:
        page.close()
    assert not faults


def applied(service):
    return service.session.camera.last_capture.gains


def test_lock_sliders_profiles_and_scenes(service, visit):
    page, sensor = visit(service.entry.login_link), service.session.balance.sensor
    assert "token" not in page.url
    expect(page.locator("#history path[style]")).to_have_count(2)
    expect(page.locator("#histogram :is(.curve, .estimate, .applied)")).to_have_count(3)

    page.get_by_role("button", name="Lock").click()
    expect(page.locator("#state")).to_have_text("locked")
    page.locator("#kelvin-slider").fill("6500")
    page.locator("#tint-slider").fill("0.01")
    chosen = pytest.approx(sensor.illuminant_at(6500, 0.01).gains)
    wait_until(lambda: applied(service) == chosen)
    expect(page.locator("#kelvin")).to_have_text("6500")

    name = "<b>Desk</b> & 'lamp'"
    page.get_by_placeholder("New profile").fill(name)
    page.get_by_role("button", name="Save").click()
    profile = page.get_by_role("button", name=name, exact=True)
    expect(profile).to_be_visible()
    page.get_by_role("button", name="Auto").click()
    wait_until(lambda: service.session.balance.status.temperature_k < 3400)
    profile.click()
    wait_until(lambda: applied(service) == chosen)

    page.get_by_placeholder("This scene").fill(name)
    page.get_by_label("The scene's profile").select_option(name)
    page.get_by_role("button", name="Teach").click()
    expect(page.locator("#scenes [aria-current=true] span")).to_have_text(name)
    assert page.locator("b").count() == 0
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name=f"Forget {name}").click()
    expect(page.locator("#scenes li")).to_have_count(0)

    page.get_by_placeholder("This scene").fill("unknown")
    page.get_by_role("button", name="Teach").click()
    expect(page.get_by_role("alert")).to_contain_text("choose another name")


def test_a_tap_on_a_phone_behind_a_prefix(service, visit):
    page = visit(service.entry.login_link.replace("#", "webcam/#"), PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    box, camera = page.locator("#picture").bounding_box(), service.session.camera
    assert box["width"] / box["height"] == pytest.approx(256 / 192, rel=0.01)

    def tap(x, y):
        page.touchscreen.tap(box["x"] + x * box["width"], box["y"] + y * box["height"])

    tap(0.1, 0.95)  # a tree
    wait_until(lambda: angle_deg(applied(service).illuminant, camera.true_light) > 4)
    tap(0.82, 0.82)
    wait_until(lambda: angle_deg(applied(service).illuminant, camera.true_light) < 1)
    expect(page.locator("#patch")).to_be_visible()
    page.reload(wait_until="domcontentloaded")
    expect(page.get_by_role("button", name="Auto")).to_be_enabled()


def test_a_guest_only_watches_even_without_a_stream(service, visit):
    def refuse(sink):
        raise CameraError("the video encoder did not start")

    service.session.camera.stream_jpegs = refuse
    page = visit(service.entry.url)
    expect(page.locator("#login")).to_be_visible()
    assert page.locator("button:enabled, input:enabled").count() == 0
    page.route("**/api/status", lambda route: route.abort())
    expect(page.locator("#state")).to_have_text("offline")
    page.unroute("**/api/status")
    expect(page.locator("#state")).to_have_text("settled")


def test_calibrate_see_before_and_after_then_keep_or_undo(service, visit):
    page, camera = visit(service.entry.login_link), service.session.camera
    page.get_by_role("button", name="Calibrate", exact=True).click()
    expect(page.get_by_role("alert")).to_contain_text("textured")

    camera.world = field(camera.sensor, Lens())
    for answer in ("Undo", "Keep"):
        assert service.session.camera is camera
        page.get_by_role("button", name="Calibrate", exact=True).click()
        expect(page.get_by_role("dialog")).to_contain_text("the colour strayed by up to")
        page.wait_for_function("() => document.getElementById('comparison').naturalWidth")
        page.get_by_role("dialog").get_by_role("button", name=answer).click()
        expect(page.get_by_role("dialog")).to_be_hidden()
    expect(page.locator("#calibrated")).to_have_text("1 kept")
    assert not service.session.camera.sensor.tuning.alsc.adaptive

    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Undo the last calibration").click()
    expect(page.locator("#calibrated")).to_be_empty()
    assert service.session.camera.sensor.tuning.alsc.adaptive
