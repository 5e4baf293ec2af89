"""The page, in headless Chromium."""

import base64
import io

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from hybrid_tf.faces.detector import find_faces
from hybrid_tf.faces.photos import read_photo
from tests.photo_kinds import ODD_JPEGS_AND_PNGS, OTHER_FORMATS, encoded, oriented

expect.set_options(timeout=60_000)

DROP = """(element, files) => {
  const dataTransfer = new DataTransfer();
  for (const bytes of files) {
    dataTransfer.items.add(new File([Uint8Array.from(bytes)], "a.jpg", {type: "image/jpeg"}));
  }
  element.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true}));
}"""


@pytest.fixture
def page(browser, server):
    """After the test: it threw nothing, loaded nothing from elsewhere and stored nothing."""
    with browser.new_context(permissions=["camera"]) as context:
        page, errors, addresses = context.new_page(), [], []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: addresses.append(request.url))
        page.goto(server)
        yield page
        assert not errors and all(address.startswith(server) for address in addresses)
        assert context.storage_state() == {"cookies": [], "origins": []}


def choose(page, letter, content, media_type="image/jpeg"):
    page.set_input_files(
        f"#photo-{letter} input", {"name": "photo", "mimeType": media_type, "buffer": content}
    )


@pytest.mark.parametrize("width", [1280, 360])
def test_chosen_photos_get_a_verdict_faces_and_votes(page, group_photo, hopper, width, tmp_path):
    page.set_viewport_size({"width": width, "height": 800})
    choose(page, "a", oriented(group_photo, 6))
    expect(page.locator("#verdict")).to_have_text("Add one more photo")
    choose(page, "b", encoded(hopper.rotate(10), "WEBP"), "image/webp")
    expect(page.locator("#verdict")).to_have_text("Same person")
    expect(page.locator(".found")).to_have_text(["2 faces; the marked one is compared", "1 face"])
    expect(page.locator("tbody td.same, tbody td.different")).to_have_count(1)
    page.screenshot(path=tmp_path / "page.png", full_page=True)
    assert Image.open(tmp_path / "page.png").width == width


def test_the_box_fits_the_preview_of_photos_that_browsers_ignore_or_show_sideways(page, hopper):
    large = hopper.resize((1024, 1200))
    files = OTHER_FORMATS["TIFF, grey and rotated"](large), ODD_JPEGS_AND_PNGS["orientation in XMP"](large)
    choose(page, "a", files[0], "image/tiff")
    choose(page, "b", files[1])
    expect(page.locator("#verdict")).to_have_text("Same person")
    for letter, file in zip("ab", files, strict=True):
        box = find_faces(read_photo(file, "photo")).boxes[0].numpy() * 900 / 1200
        address = page.locator(f"#photo-{letter} canvas").evaluate("canvas => canvas.toDataURL()")
        shown = np.asarray(Image.open(io.BytesIO(base64.b64decode(address.partition(",")[2]))))
        assert shown.shape[:2] == (900, 768)
        ys, xs = np.nonzero(np.all(shown == (255, 212, 0, 255), axis=2))
        assert [xs.min(), ys.min(), xs.max(), ys.max()] == pytest.approx(box, abs=5)


def test_two_photos_dropped_at_once(page, portraits):
    files = [list((portraits / name).read_bytes()) for name in ("collins_altered.jpg", "hopper.jpg")]
    page.locator("#photo-a").evaluate(DROP, files)
    expect(page.locator("#verdict")).to_have_text("Different people")


def test_the_camera(page, hopper):
    choose(page, "a", encoded(hopper, "JPEG"))
    for label in ("Use the camera", "Take the photo"):
        page.locator("#photo-b").get_by_role("button", name=label).click()
    expect(page.locator("#verdict")).to_have_text("Same person")
    assert page.locator("#photo-b video").evaluate("video => video.srcObject") is None


def test_a_bad_photo_replaces_the_verdict_with_its_cause(page, hopper):
    for letter in "ab":
        choose(page, letter, encoded(hopper, "JPEG"))
    expect(page.locator("#why")).to_be_visible()
    for content, cause in (
        (b"text", "Photo B: not an image."),
        (bytes(5 << 20), "larger than 4 MiB"),
    ):
        choose(page, "b", content)
        expect(page.locator("#detail")).to_contain_text(cause)
        expect(page.locator("#verdict")).to_have_text("No verdict")
        expect(page.locator("#why")).to_be_hidden()
