import pytest

from tests.server.client import TOKEN
from tests.support import serving


@pytest.fixture(scope="session")
def server(tiny_folder):
    """The address of `hybrid-tf serve` with the tiny model."""
    with serving(
        "--model", tiny_folder, "--max-body", 4, "--max-queue", 4, "--allow-host", "faces.example"
    ) as address:
        yield address


@pytest.fixture(scope="session")
def gallery_server(tmp_path_factory):
    """One with dlib_resnet, a token, and a gallery that each test leaves empty."""
    gallery = tmp_path_factory.mktemp("gallery") / "club.db"
    with serving("--model", "dlib_resnet", "--gallery", gallery, "--token", TOKEN) as address:
        yield address
