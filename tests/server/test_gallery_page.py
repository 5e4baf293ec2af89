"""The page's view "Who is this?"."""

import pytest
import requests
from playwright.sync_api import expect

from benchmarks.crowds import group
from hybrid_tf import Gallery
from tests.server.browsing import opened, press
from tests.server.client import TOKEN
from tests.support import serving

PHONE = {"viewport": {"width": 360, "height": 740}}


@pytest.fixture
def call(gallery_server):
    """Another client of the same server. It leaves the gallery empty."""

    def request(method, path, **options):
        headers = {"Authorization": f"Bearer {TOKEN}"}
        return requests.request(method, f"{gallery_server}v1/{path}", headers=headers, **options)

    yield request
    for each in request("GET", "people").json()["people"]:
        request("DELETE", "people", params={"name": each["person"], "id": each["id"]})


@pytest.fixture
def page(browser, gallery_server, call):
    with opened(browser, f"{gallery_server}#identify") as page:
        page.on("dialog", lambda dialog: dialog.accept())
        page.get_by_label("This server's token").fill(TOKEN)
        press(page, "Continue")
        expect(page.locator("#first-steps")).to_be_visible()
        yield page


def add(page, *paths):
    page.set_input_files("#newcomer input", paths)


def outcomes(page):
    return expect(page.locator("#tray p"))


def names(page):
    return expect(page.locator("#people .row bdi"))


def tab_to(page, control):
    """Moves the focus with the keyboard alone, from a control that must have kept it."""
    expect(control).to_be_visible()
    assert page.evaluate("document.activeElement !== document.body")
    for _ in range(60):
        order = control.evaluate("x => document.activeElement.compareDocumentPosition(x)")
        if not order:
            return
        page.keyboard.press("Tab" if order & 4 else "Shift+Tab")
    pytest.fail("the keyboard cannot reach it")


def test_a_new_user_keeps_a_gallery_on_a_phone_by_keyboard(browser, albums, heads, hopper, tmp_path):
    ann, bob, stranger = list(albums.values())[:3]
    group([heads[0], hopper.crop((0, 0, 512, 512)).resize((250, 250)), heads[1]], (750, 250), 220).save(
        party := tmp_path / "party.png"
    )
    options = "--model", "dlib_resnet", "--gallery", tmp_path / "club.db"

    def key(control):
        tab_to(
            page,
            page.get_by_role("button", name=control, exact=True) if isinstance(control, str) else control,
        )
        page.keyboard.press("Enter")

    def pick(label, *paths):
        with page.expect_file_chooser() as chooser:
            key(label)
        chooser.value.set_files(paths)

    def write(label, text):
        tab_to(page, page.get_by_label(label, exact=True))
        page.keyboard.press("ControlOrMeta+a")
        page.keyboard.type(text)

    def enroll(name, *everyone):
        write("Name", name)
        page.keyboard.press("Enter")
        names(page).to_have_text(everyone)

    with serving(*options) as address, opened(browser, address, **PHONE) as page:
        page.on("dialog", lambda dialog: dialog.accept())
        page.keyboard.press("Tab")
        key(page.get_by_role("link", name="Who is this?"))
        pick("Choose files: Photos to enroll", *ann[:2])
        enroll("Ann", "Ann")
        pick("Choose files: Photos to enroll", *bob[:2])
        enroll("Bbo", "Ann", "Bbo")
        key("Use the camera: Photos to enroll")
        expect(page.get_by_role("button", name="Take the photo: Photos to enroll")).to_be_enabled()
        page.keyboard.press("Enter")
        outcomes(page).to_have_text(["Ready."])
        enroll("Grace", "Ann", "Bbo", "Grace")

        key(page.locator(".row", has_text="Bbo"))
        write("New name", "Bob")
        page.keyboard.press("Enter")
        names(page).to_have_text(["Ann", "Bob", "Grace"])

        key("Add photos")
        pick("Choose files: Photos to enroll", stranger[0])
        key("Add to this person")
        outcomes(page).to_contain_text(["Not enrolled as Bob: does not match"])
        key(f"Enroll anyway: {stranger[0].name}")
        expect(photos := page.locator(".photos bdi")).to_have_text(
            [each.name for each in (*bob[:2], stranger[0])]
        )
        key(page.locator(".photos button").last)
        expect(photos).to_have_count(2)

        pick("Choose a file: Photo to identify", party)
        expect(cards := page.locator("#probe .card span")).to_contain_text(["Unknown", "Grace", "Unknown"])
        key(page.locator("#probe .card").last)
        enroll("Dee", "Ann", "Bob", "Dee", "Grace")
        expect(cards).to_contain_text(["Unknown", "Grace", "Dee"])
        expect(page.locator("#identified")).to_contain_text("3 faces: 2 named, 1 unknown.")
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        left = page.locator("#people .row").all_text_contents()

    with serving(*options) as address, opened(browser, f"{address}#identify", **PHONE) as page:
        expect(page.locator("#people .row")).to_have_text(left)
        page.set_input_files("#probe input", party)
        page.locator("#probe .card", has_text="Dee").click()
        expect(page.locator(".photos bdi")).to_have_text(["party.png"])
        assert page.locator(".photos img").evaluate("x => x.decode().then(() => x.naturalWidth)") == 160


def test_the_tray_keeps_every_photo_with_its_own_outcome(page, portraits):
    add(page, portraits / "hopper.jpg", portraits / "wall.png", portraits / "collins.png")
    for name in (
        "Use the camera: Photos to enroll",
        "Take the photo: Photos to enroll",
        "Remove collins.png",
    ):
        press(page, name)
    outcomes(page).to_contain_text(["Ready", "No face found", "Ready"])
    held = []
    page.route(
        "**/v1/people",
        lambda route: held.append(route) if route.request.method == "POST" else route.fallback(),
    )
    page.get_by_label("Name", exact=True).fill(name := "<i>Grace</i> 李")
    page.get_by_role("button", name="Enroll", exact=True).dblclick()
    expect(page.locator("#enrolled")).to_have_text("Enrolling…")
    add(page, portraits / "collins.png")
    outcomes(page).to_contain_text(["Enrolling", "No face found", "Enrolling", "Ready"])
    [route] = held
    route.fallback()
    outcomes(page).to_contain_text([f"Enrolled as {name}.", "No face found", f"Enrolled as {name}.", "Ready"])
    names(page).to_have_text([name])
    expect(page.get_by_label("Name", exact=True)).to_have_value("")
    expect(page.locator("#first-steps")).to_be_hidden()


def test_adding_to_an_enrolled_name_says_so_first_and_a_warning_stays(page, call, portraits):
    add(page, portraits / "collins_altered.jpg")
    (name := page.get_by_label("Name", exact=True)).fill("eileen")
    outcomes(page).to_have_text(["Ready."])
    call(
        "POST", "people", data={"name": "Eileen"}, files={"photos": (portraits / "collins.png").read_bytes()}
    )
    name.press("Enter")
    expect(page.locator("#known")).to_contain_text("Eileen is enrolled already, with 1 photo")
    assert call("GET", "people").json()["people"][0]["photos"] == 1
    name.fill("Elaine")
    page.get_by_role("button", name="Enroll", exact=True).dblclick()
    names(page).to_have_text(["Eileen", "Elaine"])
    outcomes(page).to_have_text(["Enrolled as Elaine, but looks more like Eileen."])

    page.locator(".row", has_text="Elaine").click()
    page.get_by_label("New name").fill("EILEEN")
    press(page, "Rename")
    expect(page.locator("#people .row")).to_have_text(["Eileen2 photos"])
    expect(page.locator(".photos li")).to_have_count(2)


def test_namesakes_are_checked_and_forgotten_apart_and_a_failure_shows_in_place(page, portraits):
    for photo, key in (("hopper.jpg", "a"), ("collins.png", "A")):
        add(page, portraits / photo)
        page.locator("#id").fill(key)
        page.locator("#name").fill("Jo")
        press(page, "Enroll")
        expect(page.locator("#name")).to_have_value("")
    page.locator(".row").get_by_text("id A · 1 photo", exact=True).click()
    press(page, "Check a photo")
    for photo, verdict in (("collins_altered.jpg", "Same person"), ("hopper.jpg", "Different people")):
        page.set_input_files("#photo-check input", portraits / photo)
        expect(page.locator(".checked")).to_contain_text(verdict)
    page.route(
        "**/people?*", lambda route: route.fulfill(status=503, json={"error": "the disk is full"}), times=1
    )
    press(page, "Forget")
    expect(page.get_by_text("the disk is full.")).to_be_in_viewport()
    press(page, "Forget")
    expect(page.locator("#people")).to_have_text("Joid a · 1 photo")
    expect(page.locator("#people-heading")).to_be_focused()


def test_a_wrong_token_and_escape_are_explained(browser, gallery_server):
    with opened(browser, f"{gallery_server}#identify") as page:
        page.get_by_label("This server's token").fill("wrong")
        press(page, "Continue")
        expect(page.get_by_role("alert")).to_contain_text("That token is wrong")
        page.keyboard.press("Escape")
        expect(page.locator("#gallery-status")).to_have_text("This server needs its token.")
        press(page, "Try again")
        page.get_by_label("This server's token").fill(TOKEN)
        press(page, "Continue")
        expect(page.locator("#listed")).to_have_text("Nobody yet.")
        expect(page.locator("#advice")).to_be_hidden()


def test_ten_thousand_people_are_shown_a_few_at_a_time_and_can_be_searched(browser, fast_verifier, tmp_path):
    Gallery.open(tmp_path / "club.db", fast_verifier)
    people = [{"person": f"Zoë {number:04}", "id": None, "photos": 1} for number in range(10_000)]
    with serving("--gallery", tmp_path / "club.db") as address, opened(browser, address) as page:
        page.route(
            "**/v1/people", lambda route: route.fulfill(json=route.fetch().json() | {"people": people})
        )
        page.get_by_role("link", name="Who is this?").click()
        expect(page.locator("#advice")).to_contain_text("hybrid-tf migrate")
        press(page, "Show more")
        expect(page.locator("#listed")).to_have_text("60 of 10,000 people")
        page.get_by_label("Find a person").fill("zoe 9876")
        names(page).to_have_text(["Zoë 9876"])
