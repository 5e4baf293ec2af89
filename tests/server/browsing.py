"""Using the page in headless Chromium."""

import contextlib

from playwright.sync_api import expect

expect.set_options(timeout=20_000)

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
def opened(browser, address, **options):
    """Afterwards: it threw nothing, loaded nothing from elsewhere and stored nothing."""
    with browser.new_context(**{"permissions": ["camera"]} | options) as context:
        page, errors, addresses = context.new_page(), [], []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: addresses.append(request.url))
        page.add_init_script(WATCH_CAMERAS)
        page.goto(address)
        yield page
        assert not errors and all(each.startswith(address.partition("#")[0]) for each in addresses)
        assert context.storage_state() == {"cookies": [], "origins": []}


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
