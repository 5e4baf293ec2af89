"""The page, in headless Chromium."""

import contextlib

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.photo_kinds import ODD_JPEGS_AND_PNGS, OTHER_FORMATS, encoded, oriented, shrunk
from tests.server.client import TOKEN

expect.set_options(timeout=60_000)

DROP = """(element, files) => {
  const dataTransfer = new DataTransfer();
  for (const bytes of files) {
    dataTransfer.items.add(new File([Uint8Array.from(bytes)], "a.jpg", {type: "image/jpeg"}));
  }
  element.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true}));
}"""
# Keeps every stream that the page opens, and makes the camera slow to start.
WATCH_CAMERAS = """
const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
window.streams = [];
navigator.mediaDevices.getUserMedia = async (wanted) => {
  streams.push(await open(wanted));
  const stream = streams.at(-1);
  await new Promise((resolve) => setTimeout(resolve, 200));
  return stream;
};
"""
RUNNING_CAMERAS = "streams.filter((each) => each.active).length"


@contextlib.contextmanager
def opened(browser, address):
    """Afterwards: it threw nothing, loaded nothing from elsewhere and stored nothing."""
    with browser.new_context(permissions=["camera"]) as context:
        page, errors, addresses = context.new_page(), [], []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: addresses.append(request.url))
        page.add_init_script(WATCH_CAMERAS)
        page.goto(address)
        yield page
        assert not errors and all(each.startswith(address.partition("#")[0]) for each in addresses)
        assert context.storage_state() == {"cookies": [], "origins": []}


@pytest.fixture
def page(browser, server):
    with opened(browser, server) as page:
        yield page


def choose(page, slot, *contents):
    files = [{"name": "photo.jpg", "mimeType": "image/jpeg", "buffer": each} for each in contents]
    page.set_input_files(f"#photo-{slot} input", files)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def place_within(page, inner, outer):
    """The left, top, right and bottom of one element, as shares of another."""
    a, b = (page.locator(selector).bounding_box() for selector in (inner, outer))
    left, top = (a["x"] - b["x"]) / b["width"], (a["y"] - b["y"]) / b["height"]
    return left, top, left + a["width"] / b["width"], top + a["height"] / b["height"]


@pytest.mark.parametrize("width", [1280, 360])
def test_a_verdict_shows_its_scale_its_faces_and_a_reason_that_agrees(
    page, group_photo, hopper, width, tiny_verifier, tmp_path
):
    threshold = tiny_verifier.info.threshold
    page.set_viewport_size({"width": width, "height": 800})
    choose(page, "a", oriented(group_photo, 6))
    expect(page.locator("#verdict")).to_have_text("Add one more photo")
    choose(page, "b", encoded(hopper.rotate(10), "WEBP"))
    expect(page.locator("#verdict")).to_have_text("Same person")
    expect(page.locator("#detail")).to_contain_text("above the threshold of 0.")
    expect(page.locator("#detail")).to_contain_text("pairs of strangers score this high")
    expect(page.locator("#summary")).to_contain_text("The likeness rests most on")
    expect(page.locator("#model")).to_contain_text("Model: tiny")
    assert place_within(page, "#threshold", "#scale")[0] == pytest.approx(threshold, abs=0.01)
    assert place_within(page, "#probability", "#scale")[2] > threshold
    assert [each.bounding_box()["width"] > 150 for each in page.locator("#compared img").all()] == [True] * 2

    press(page, "Face 2: Photo A")
    expect(page.locator("#verdict")).to_have_text("Different people")
    expect(page.locator("#summary")).to_contain_text("The faces differ most in")
    page.screenshot(path=tmp_path / "page.png", full_page=True)
    assert Image.open(tmp_path / "page.png").width == width


def test_the_box_fits_the_preview_of_photos_that_browsers_ignore_or_show_sideways(
    page, hopper, tiny_verifier
):
    large = hopper.resize((1024, 1200))
    files = (
        OTHER_FORMATS["TIFF, grey and rotated"](large),
        ODD_JPEGS_AND_PNGS["orientation in XMP"](large),
        oriented(large, 6, "WEBP"),
        OTHER_FORMATS["HEIC"](hopper),
    )
    for file, (width, height) in zip(files, [large.size] * 3 + [hopper.size], strict=True):
        choose(page, "a", file)
        expect(page.locator("#photo-a .found")).to_have_text("1 face")
        left, top, right, bottom = tiny_verifier.detect(file)[0].box
        expected = left / width, top / height, right / width, bottom / height
        assert place_within(page, "#photo-a .box", "#photo-a img") == pytest.approx(expected, abs=0.01)
        ratio = page.locator("#photo-a img").evaluate(
            "x => x.decode().then(() => x.naturalWidth / x.naturalHeight)"
        )
        assert ratio == pytest.approx(width / height, abs=0.01)


def test_two_photos_dropped_at_once(page, portraits):
    files = [list((portraits / name).read_bytes()) for name in ("collins_altered.jpg", "hopper.jpg")]
    page.locator("#photo-a").evaluate(DROP, files)
    expect(page.locator("#verdict")).to_have_text("Different people")


def test_a_poor_face_gives_unsure_with_its_photo_and_its_flaw(page, hopper, portraits, tiny_verifier):
    choose(page, "a", (portraits / "collins.png").read_bytes())
    choose(page, "b", encoded(shrunk(tiny_verifier, hopper, 46)))
    expect(page.locator("#verdict")).to_have_text("Unsure")
    expect(page.locator("#detail")).to_contain_text("the face in Photo B is too small")


def test_the_frame_opens_the_chooser_and_every_button_has_its_own_name(page):
    with page.expect_file_chooser():
        page.locator("#photo-b .frame").click()
    names = page.locator("#verify-view .slot button").evaluate_all("all => all.map((each) => each.ariaLabel)")
    assert len(set(names)) == len(names) == 12


def test_an_open_camera_has_no_verdict_and_runs_only_while_it_is_seen(page, hopper, portraits):
    choose(page, "a", encoded(hopper, "JPEG"))
    choose(page, "b", (portraits / "collins_altered.jpg").read_bytes())
    expect(page.locator("#verdict")).to_have_text("Different people")
    page.get_by_role("button", name="Use the camera: Photo B").dblclick()
    expect(page.get_by_role("button", name="Take the photo: Photo B")).to_be_enabled()
    expect(page.locator("#verdict")).to_have_text("Take the photo")
    assert page.evaluate(RUNNING_CAMERAS) == 1 and page.locator("#why").is_hidden()
    press(page, "Cancel: Photo B")
    expect(page.locator("#verdict")).to_have_text("Different people")
    assert page.evaluate(RUNNING_CAMERAS) == 0

    for name in ("Use the camera: Photo B", "Take the photo: Photo B"):
        press(page, name)
    expect(page.locator("#verdict")).to_have_text("Same person")
    press(page, "Use the camera: Photo B")
    page.get_by_role("link", name="Who is this?").click()
    expect(page.locator("#gallery-status")).to_contain_text("no gallery")
    while page.evaluate(f"streams.length < 3 || {RUNNING_CAMERAS}"):
        page.wait_for_timeout(50)
        assert page.evaluate("performance.now()") < 120_000


def test_a_bad_photo_gets_its_cause_at_once_and_replaces_a_verdict(page, hopper, portraits):
    choose(page, "b", b"text")
    expect(page.locator("#photo-b .found")).to_contain_text("not an image")
    for slot in "ab":
        choose(page, slot, encoded(hopper, "JPEG"))
    expect(page.locator("#why")).to_be_visible()
    for content, cause in (
        ((portraits / "wall.png").read_bytes(), "Photo B: No face found"),
        ((portraits / "hopper_blurred.png").read_bytes(), "Photo B: the face is too blurred"),
        (bytes(5 << 20), "larger than 4 MiB"),
    ):
        choose(page, "b", content)
        expect(page.locator("#detail")).to_contain_text(cause)
        expect(page.locator("#verdict")).to_have_text("No verdict")
        expect(page.locator("#why")).to_be_hidden()


def test_a_failed_or_hung_request_can_be_tried_again(page, hopper):
    page.clock.install()
    page.route("**/verify", lambda route: route.fulfill(status=502, body="<h1>Bad gateway</h1>"))
    for slot in "ab":
        choose(page, slot, encoded(hopper, "JPEG"))
    expect(page.locator("#detail")).to_have_text("The server failed, with status 502.")
    held = []
    page.route("**/verify", lambda route: held.append(route))
    press(page, "Try again")
    expect(page.locator("#verdict")).to_have_text("Comparing…")
    page.clock.fast_forward(61_000)
    expect(page.locator("#detail")).to_contain_text("did not answer within 60 seconds")
    page.unroute_all(behavior="ignoreErrors")
    press(page, "Try again")
    expect(page.locator("#verdict")).to_have_text("Same person")


def test_people_are_enrolled_named_and_forgotten(browser, gallery_server, group_photo, portraits):
    with opened(browser, f"{gallery_server}#identify") as page:
        for token in ("wrong", TOKEN):
            page.get_by_label("This server's token").fill(token)
            press(page, "Continue")
        expect(page.locator("#people")).to_have_text("Nobody yet.")
        choose(page, "enroll", *((portraits / name).read_bytes() for name in ("collins.png", "wall.png")))
        page.get_by_label("Name").fill(name := "<i>Eileen</i> 李")
        press(page, "Enroll")
        expect(page.locator("#enrolled li")).to_contain_text(
            [f"enrolled as {name}", "rejected: no face found"]
        )
        for button in ("Use the camera: Photos to enroll", "Take the photo: Photos to enroll"):
            press(page, button)
        expect(page.locator("#photo-enroll .found")).to_have_text("1 face")
        page.get_by_label("Name").fill("Grace")
        press(page, "Enroll")
        expect(page.locator("#people bdi")).to_have_text([name, "Grace"])

        choose(page, "probe", encoded(group_photo, "JPEG"))
        expect(page.locator("#photo-probe .box")).to_have_text(["Grace", name])
        page.on("dialog", lambda dialog: dialog.accept())
        press(page, "Forget Grace")
        expect(page.locator("#photo-probe .box")).to_have_text(["Unknown", name])
        press(page, f"Forget {name}")
        expect(page.locator("#people")).to_have_text("Nobody yet.")
