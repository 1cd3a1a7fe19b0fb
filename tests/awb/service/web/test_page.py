"""The page in a real Chromium, against a running service."""

import shutil
from contextlib import closing

import pytest
from PIL import Image
from tornado.iostream import StreamClosedError

from awb.service.web.pictures import Pictures
from firmware_bridge.colour import angle_deg
from firmware_bridge.errors import CameraError
from tests.calibration_bench import Lens, field
from tests.libcamera_stand_in.fixtures import wait_until
from tests.serving import SMALL_SIM, ask, serving

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=30_000)

DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 360, "height": 740}
LANDSCAPE = {"width": 740, "height": 360}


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

    def visit(url, viewport=DESKTOP, state="settled"):
        pages.append(page := browser.new_page(viewport=viewport, has_touch=viewport is PHONE))
        page.on("pageerror", faults.append)
        page.on(
            "request", lambda request: request.url.startswith(service.entry.url) or faults.append(request)
        )
        page.goto(url, wait_until="domcontentloaded")
        expect(page.locator("#state")).to_have_text(state)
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
    page.get_by_role("button", name="Save", exact=True).click()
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
    assert page.locator(".act :is(button, input):enabled:not(#copy *)").count() == 0
    page.locator("#viewer").click(force=True)
    expect(page.get_by_role("alert")).to_contain_text("awb status")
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
    wait_until(lambda: not service.session.camera.sensor.tuning.alsc.adaptive)

    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Undo the last calibration").click()
    expect(page.locator("#calibrated")).to_be_empty()
    wait_until(lambda: service.session.camera.sensor.tuning.alsc.adaptive)


def save(page, name):
    page.get_by_placeholder("New profile").fill(name)
    page.get_by_role("button", name="Save", exact=True).click()


def teach(page, name, profile):
    page.get_by_placeholder("This scene").fill(name)
    page.get_by_label("The scene's profile").select_option(profile)
    page.get_by_role("button", name="Teach").click()
    expect(page.get_by_role("alert")).to_contain_text("Taught")


def test_scrolling_from_a_slider_changes_nothing_and_sliding_does(service, visit):
    balance = service.session.balance
    balance.set_temperature(2870)
    page = visit(service.entry.login_link, PHONE, "manual")
    browser = page.context.new_cdp_session(page)

    def swipe(across, down):
        page.locator("#kelvin-slider").scroll_into_view_if_needed()
        box = page.locator("#kelvin-slider").bounding_box()
        x, y = box["x"] + 0.8 * box["width"], box["y"] + box["height"] / 2
        for step, kind in enumerate(["touchStart", *["touchMove"] * 8, "touchEnd"]):
            points = [{"x": x + across * step / 8, "y": y + down * step / 8}] * (kind != "touchEnd")
            browser.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    swipe(6, -120)
    page.wait_for_function("() => scrollY > 20")
    expect(page.locator("#kelvin-slider")).to_have_value("2875")
    assert balance.settings.temperature_k == 2870
    page.wait_for_function(
        "async () => { const y = scrollY; await new Promise(r => setTimeout(r, 300)); return scrollY === y; }"
    )
    page.evaluate("scrollTo(0, 0)")
    swipe(-60, 4)
    wait_until(lambda: balance.settings.temperature_k > 5000)


def test_a_stepped_temperature_stays(service, visit):
    page = visit(service.entry.login_link)
    page.locator("#kelvin-slider").fill("5850")
    page.locator("#kelvin-slider").press("ArrowRight")
    wait_until(lambda: service.session.balance.settings.temperature_k == 5875)
    page.reload()
    expect(page.locator("#kelvin")).to_have_text("5875")
    expect(page.locator("#kelvin-output")).to_have_text("5875 K")


def test_replacing_and_deleting_a_profile_ask_first_and_can_be_undone(service, visit):
    balance, asked = service.session.balance, []
    first = balance.set_gains(2, 2).gains
    balance.teach("Evening", balance.save_profile("Warm"))
    second = balance.set_gains(1.5, 2.5).gains
    page = visit(service.entry.login_link, state="manual")
    page.on(
        "dialog",
        lambda dialog: asked.append(dialog.message) or (dialog.accept if asked[1:] else dialog.dismiss)(),
    )
    for expected in (first, second):
        save(page, " Warm")
        page.wait_for_timeout(300)
        wait_until(lambda expected=expected: balance.profiles.get("Warm").settings.gains == expected)
    page.get_by_role("button", name="Undo").click()
    wait_until(lambda: balance.profiles.get("Warm").settings.gains == first)

    page.get_by_role("button", name="Delete Warm").click()
    expect(page.locator("#profiles li")).to_have_count(0)
    assert (len(asked), "Evening" in asked[-1]) == (3, True)
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_label("Profile of Evening")).to_have_value("Warm")


def test_it_says_who_sets_the_colour_and_a_scenes_profile_can_be_cleared(service, visit):
    page = visit(service.entry.login_link)
    box = page.locator("#picture").bounding_box()
    page.mouse.click(box["x"] + 0.82 * box["width"], box["y"] + 0.82 * box["height"])
    expect(page.locator("#reason")).to_have_text("Held on the card that you tapped")
    expect(page.locator("#confidence")).to_be_hidden()
    expect(page.locator("#history .held")).to_have_count(1)
    expect(page.locator("#history-title")).to_have_text("Last 2 minutes")
    save(page, "Warm")
    teach(page, "Evening", "Warm")
    expect(page.locator("#outranked")).to_be_visible()
    page.get_by_role("button", name="Let scenes choose").click()
    expect(page.locator("#reason")).to_have_text("Scene Evening: profile Warm")
    expect(page.get_by_role("button", name="Auto")).to_have_attribute("aria-pressed", "true")
    expect(page.locator("#patch")).to_be_hidden()

    save(page, "Another")
    expect(page.locator("#profiles li")).to_have_count(2)
    expect(page.get_by_label("The scene's profile")).to_have_value("Warm")
    teach(page, "Evening", "")
    expect(page.get_by_label("Profile of Evening")).to_have_value("")
    expect(page.locator("#state")).to_have_text("settled")
    page.get_by_label("Profile of Evening").select_option("Another")
    expect(page.locator("#reason")).to_have_text("Scene Evening: profile Another")


def test_a_cut_stream_is_shown_and_comes_back(service, visit, monkeypatch):
    async def cut(handler, data):
        raise StreamClosedError

    page = visit(service.entry.url)
    with monkeypatch.context() as patch:
        patch.setattr(Pictures, "_send", cut)
        expect(page.locator("#lost")).to_be_visible()
    expect(page.locator("#lost")).to_be_hidden()


def test_an_old_link_says_so_and_logs_nobody_out(service, visit):
    page = visit(service.entry.login_link)
    page.goto(f"{service.entry.url}#token=old")
    expect(page.get_by_role("alert")).to_contain_text("link is old")
    page.get_by_role("button", name="Lock").click()
    expect(page.locator("#state")).to_have_text("locked")
    expect(page.get_by_role("alert")).to_be_hidden()


def test_masks_a_region_and_a_card_by_mouse_and_by_keyboard(service, visit):
    page, balance = visit(service.entry.login_link), service.session.balance
    page.get_by_role("button", name="Add a mask").click()
    box = page.locator("#picture").bounding_box()
    for place, action in ((0.5, page.mouse.down), (0.25, page.mouse.up)):
        page.mouse.move(box["x"] + place * box["width"], box["y"] + place * box["height"])
        action()
    expect(page.locator("#outlines .Mask")).to_be_visible()
    assert (balance.settings.mask[0], balance.status.source) == (
        pytest.approx([0.25] * 4, abs=0.01),
        "tracker",
    )

    page.get_by_role("button", name="Draw a region").press("Enter")
    for key in ["Enter", *["ArrowRight", "ArrowDown"] * 28, "Enter"]:
        page.keyboard.press(key)
    expect(page.locator("#outlines .Region")).to_be_visible()
    assert balance.settings.region == pytest.approx([0.25, 0.25, 0.56, 0.56], abs=0.01)
    page.keyboard.press("Enter")
    wait_until(lambda: balance.status.source == "card")
    assert angle_deg(balance.status.gains.illuminant, service.session.camera.true_light) < 1
    for name in ("Mask 1", "Region"):
        page.get_by_role("button", name=f"Remove {name}").click()
    expect(page.locator("#outlines span")).to_have_count(0)


def test_a_picture_and_the_gains_can_be_taken_away(service, visit):
    ask(service.entry, "/api/settings", {"gains": [2, 1.5]})
    page = visit(service.entry.url, state="manual")
    with page.expect_download() as download:
        page.get_by_role("link", name="Save a picture").click()
    assert Image.open(download.value.path()).size == (256, 192)
    page.locator("#program").select_option("rpicam")
    page.get_by_role("button", name="Copy gains").click()
    expect(page.get_by_role("alert")).to_have_text("Copied --awbgains 2.0000,1.5000", use_inner_text=True)


def test_small_screens_show_the_picture_long_names_and_the_focus(service, visit):
    assert visit(service.entry.url, LANDSCAPE).locator("#picture").bounding_box()["width"] > 380
    service.session.balance.save_profile(name := "x" * 99 + "y")
    page = visit(service.entry.login_link, PHONE)
    assert page.get_by_role("button", name=name, exact=True).evaluate("e => e.scrollWidth <= e.clientWidth")
    page.get_by_role("button", name="Copy gains").focus()
    page.locator("#kelvin-slider").focus()
    picture = page.locator("figure").bounding_box()
    assert page.locator("#kelvin-slider").bounding_box()["y"] >= picture["y"] + picture["height"]


def test_a_noir_camera_says_why_it_has_no_kelvin_and_one_stray_value_keeps_the_axis(browser):
    with (
        serving(camera=SMALL_SIM | {"sensor": "imx219_noir"}) as service,
        closing(browser.new_page()) as page,
    ):
        columns = {"age_s": list(range(40, 0, -2)), "held": [False] * 20, "temperature_k": [3000] * 20}
        columns["estimate_k"] = [3050] * 9 + [19000] + [2950] * 10
        page.route("**/api/history", lambda route: route.fulfill(json=columns))
        page.goto(service.entry.url)
        expect(page.locator("#no-kelvin")).to_be_visible()
        expect(page.locator("#history")).to_contain_text("3000")
