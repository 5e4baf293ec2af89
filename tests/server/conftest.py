import pytest

from tests.server.client import TOKEN
from tests.support import hybrid_tf, serving


@pytest.fixture(scope="session")
def exported(tmp_path_factory):
    """The bundled model at a false-accept rate of 1%, exported beside older versions."""
    folder = tmp_path_factory.mktemp("served")
    for name in ("2", "10", "notes"):
        (folder / name).mkdir()
    done = hybrid_tf("export", folder, "--far", 0.01)
    assert (done.stdout, done.stderr) == (f"{folder / '11'}\n", "")
    return folder / "11"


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
