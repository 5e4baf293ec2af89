import gc
import io
import itertools
import tracemalloc
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

from hybrid_tf import NoFaceError, PhotoError, Result, Verifier
from hybrid_tf.inference import pair_stream, subjects
from tests.photo_kinds import encoded


@pytest.fixture
def searched(monkeypatch):
    """How often each photo was searched for faces."""
    counts, search = Counter(), subjects.usable_faces
    monkeypatch.setattr(
        subjects, "usable_faces", lambda x, *rest: counts.update([bytes(x)]) or search(x, *rest)
    )
    return counts


@pytest.mark.parametrize("source", [list, iter])
def test_300_pairs_of_25_photos_detect_each_once_and_equal_verify(tiny_verifier, lfw, searched, source):
    pairs = list(itertools.combinations([paths[0] for paths in list(lfw.photos.values())[:25]], 2))
    results = list(tiny_verifier.verify_many(source(pairs), far=0.1))
    assert len(results) == 300 and list(searched.values()) == [1] * 25
    for pair, result in list(zip(pairs, results, strict=True))[::23]:
        expected = tiny_verifier.verify(*pair, far=0.1)
        assert result.probability == pytest.approx(expected.probability, abs=1e-4)
        assert (result.same, result.threshold, result.faces) == (
            expected.same,
            expected.threshold,
            expected.faces,
        )


def test_a_bad_pair_is_reported_in_its_place_and_is_never_a_match(tiny_verifier, portraits, group_photo):
    good, wall = portraits / "collins.png", portraits / "wall.png"
    pairs = [
        (good, wall),
        (good, good),
        (b"?", good),
        (good,),
        (wall.read_bytes(), good),
        (good, group_photo),
    ]
    outcomes = list(tiny_verifier.verify_many(pairs, faces="one"))
    assert list(map(type, outcomes)) == [NoFaceError, Result, PhotoError, PhotoError, NoFaceError, PhotoError]
    assert list(map(bool, outcomes)) == [False, True, False, False, False, False]
    assert (outcomes[0].position, outcomes[0].name, outcomes[4].position) == (1, str(wall), 0)
    starts = {
        0: f"{wall}: no face",
        2: "the first photo is not an image",
        5: "the second photo shows 2 faces",
    }
    assert all(str(outcomes[row]).startswith(start) for row, start in starts.items())


def test_an_error_that_is_raised_again_is_not_lost_in_a_thread(tiny_verifier):
    def reraise():
        raise next(tiny_verifier.verify_many([(b"?", b"?")]))

    with ThreadPoolExecutor(1) as threads, pytest.raises(PhotoError):
        threads.submit(reraise).result()


@pytest.mark.parametrize("reused", ["an array", "a path", "an open file"])
def test_a_generator_may_reuse_or_close_what_it_yields(tiny_verifier, portraits, tmp_path, reused):
    frames = [Image.open(portraits / name).resize((256, 256)) for name in ("collins.png", "hopper.jpg")]
    buffer, known = np.empty((256, 256, 3), np.uint8), tiny_verifier.encode(frames[0])

    def pairs():
        for frame in frames * 2:
            buffer[:] = frame
            frame.save(tmp_path / "frame.png")
            with io.BytesIO(encoded(frame)) as file:
                yield (
                    known,
                    {"an array": buffer, "a path": tmp_path / "frame.png", "an open file": file}[reused],
                )

    expected = [tiny_verifier.verify(known, frame).faces for frame in frames]
    assert [result.faces for result in tiny_verifier.verify_many(pairs())] == expected * 2
    assert expected[0] != expected[1]


def test_only_the_latest_photos_of_a_generator_are_remembered(tiny_verifier, searched, monkeypatch):
    monkeypatch.setattr(pair_stream, "REMEMBERED_PHOTOS", 20)
    pairs = ((str(number % 48).encode(),) * 2 for number in range(96))
    assert all(isinstance(outcome, PhotoError) for outcome in tiny_verifier.verify_many(pairs))
    assert list(searched.values()) == [2] * 48


def test_memory_does_not_grow_with_an_endless_generator(identity_model, hopper, monkeypatch):
    monkeypatch.setattr(pair_stream, "REMEMBERED_PHOTOS", 100)
    verifier, file = Verifier(identity_model.as_stored()), encoded(hopper.reduce(4))
    template = verifier.encode(file)
    outcomes = verifier.verify_many((template, (file, template, b"%d" % n)[n % 3]) for n in itertools.count())

    def held_after(count):
        assert sum(map(bool, itertools.islice(outcomes, count))) == 2 * count // 3
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    held_after(48)
    tracemalloc.start()
    first, second, third = held_after(480), held_after(2_400), held_after(2_400)
    tracemalloc.stop()
    # A leak shows in both stretches. Python's own tables, which may double in one, do not.
    assert min(second - first, third - second) < 50_000
