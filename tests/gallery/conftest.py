import pytest

from hybrid_tf import Gallery


@pytest.fixture(scope="session")
def templates(dlib_verifier, albums):
    return {name: list(map(dlib_verifier.encode, photos)) for name, photos in albums.items()}


@pytest.fixture
def gallery(dlib_verifier, tmp_path):
    with Gallery.open(tmp_path / "club.db", dlib_verifier) as opened:
        yield opened
