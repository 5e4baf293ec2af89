"""The page's view "Same person?"."""

import itertools
import re

import pytest
from PIL import Image
from playwright.sync_api import expect

from benchmarks.crowds import group
from tests.photo_kinds import ODD_JPEGS_AND_PNGS, OTHER_FORMATS, encoded, oriented, shrunk
from tests.server.browsing import DROP, RUNNING_CAMERAS, choose, opened, place_within, press


@pytest.fixture
def page(browser, server):
    with opened(browser, server) as page:
        yield page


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
    expect(page.locator("#parts h2")).to_contain_text("likeness")
    shares = dict(re.findall(r"(\D+)(\d+)%", page.locator("#shares").text_content()))
    assert {"Eyes", "Cheeks"} < set(shares) and sum(map(int, shares.values())) == 100
    expect(page.locator("#model")).to_contain_text("Model: tiny")
    assert place_within(page, "#threshold", "#scale")[0] == pytest.approx(threshold, abs=0.01)
    assert place_within(page, "#probability", "#scale")[2] > threshold
    assert [each.bounding_box()["width"] > 140 for each in page.locator("#compared img").all()] == [True] * 2

    page.locator("#photo-a .card").first.click()
    expect(page.locator("#verdict")).to_have_text("Different people")
    expect(page.locator("#parts h2")).to_contain_text("difference")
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
        expect(page.locator("#photo-a .card")).to_have_count(1)
        left, top, right, bottom = tiny_verifier.detect(file)[0].box
        expected = left / width, top / height, right / width, bottom / height
        assert place_within(page, "#photo-a .box", "#photo-a .picture img") == pytest.approx(
            expected, abs=0.01
        )
        ratio = page.locator("#photo-a .picture img").evaluate(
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
    expect(page.locator("#photo-b .card.poor")).to_contain_text("Too small")
    expect(page.locator("#parts")).to_be_hidden()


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
        ((portraits / "hopper_blurred.png").read_bytes(), "Photo B: The face is too blurred"),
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


def test_a_crowd_has_cards_from_left_to_right_and_a_near_miss_picks_a_face(page, heads):
    page.set_viewport_size({"width": 360, "height": 800})
    page.on("filechooser", lambda _: pytest.fail("the chooser opened"))
    choose(page, "a", encoded(group(heads[:12], (1500, 400), 80), "JPEG"))
    cards, boxes = page.locator("#photo-a .card"), page.locator("#photo-a .box")
    expect(cards.locator("b")).to_have_text(list(map(str, range(1, 13))))
    assert all(min(x.bounding_box()["width"], x.bounding_box()["height"]) >= 44 for x in cards.all())
    places = [each.bounding_box() for each in boxes.all()]
    assert all(a["x"] < b["x"] + 2 for a, b in itertools.pairwise(places)) and places[0]["width"] < 10
    page.mouse.click(places[0]["x"] - 2, places[0]["y"] - 2)
    expect(cards.first).to_have_attribute("aria-pressed", "true")
    expect(cards.first).to_be_focused()


@pytest.mark.parametrize(
    ("verdict", "probability", "threshold", "headline", "number"),
    [
        ("different", 1e-9, 0.89, "Different people", "less than 0.001"),
        ("different", 0.496, 0.89, "Probably different people", "0.496"),
        ("same", 0.575, 0.5, "Probably the same person", "0.575"),
        ("unsure", 0.947, 0.9471, "Unsure", "0.947, which is not above the threshold of 0.9471"),
        ("same", 0.99999, 0.89, "Same person", "more than 0.999"),
    ],
)
def test_the_words_agree_with_the_numbers(page, verdict, probability, threshold, headline, number):
    result = {
        "verdict": verdict,
        "probability": probability,
        "threshold": threshold,
        "same": verdict == "same",
    }
    words = page.evaluate(
        "x => import('./page/verdict.js').then((y) => [y.headline(x), y.grounds(x)])", result
    )
    assert words[0] == headline and f" is {number}" in words[1]


def test_a_moved_file_is_no_dead_server(page, hopper, tmp_path):
    hopper.save(path := tmp_path / "hopper.jpg")
    page.set_input_files("#photo-a input", path)
    expect(page.locator("#photo-a .card")).to_have_count(1)
    page.evaluate(
        "document.body.append(Object.assign(document.createElement('input'), {type: 'file', id: 'held'}))"
    )
    page.set_input_files("#held", path)
    path.unlink()
    choose(page, "b", encoded(hopper))
    expect(page.locator("#verdict")).to_have_text("Same person")
    page.locator("#photo-b input").evaluate("x => { x.files = held.files; x.onchange() }")
    expect(page.locator("#photo-b .found")).to_contain_text("may have been moved")


def test_a_refused_camera_leaves_the_photos_own_message(browser, server, hopper):
    with opened(browser, server, permissions=[]) as page:
        choose(page, "a", OTHER_FORMATS["HEIC"](hopper)[:5000])
        expect(found := page.locator("#photo-a .found")).to_have_text(
            "photo.jpg: cannot be read (its data is damaged); give a whole, readable photo."
        )
        press(page, "Use the camera: Photo A")
        expect(page.locator("#photo-a .no-camera")).to_contain_text("No camera")
        expect(found).to_be_visible()
        expect(found).to_contain_text("damaged")
        expect(page.get_by_role("button", name="Use the camera: Photo A")).to_be_focused()
