import itertools
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

from hybrid_tf import HybridTFError, NoFaceError, PhotoError, Verifier
from hybrid_tf.inference import matching
from hybrid_tf.presets.info import ModelInfo
from hybrid_tf.presets.names import BUNDLED_MODEL
from tests.photo_kinds import encoded
from tests.support import run


def test_verdicts_on_portraits(verifier, portraits):
    assert verifier.verify(portraits / "collins.png", portraits / "collins_altered.jpg").same is True
    assert verifier.verify(portraits / "collins.png", portraits / "hopper.jpg").same is False


def test_a_result_is_true_only_for_the_same_person(verifier, portraits):
    assert verifier.verify(portraits / "collins.png", portraits / "collins_altered.jpg")
    assert not verifier.verify(portraits / "collins.png", portraits / "hopper.jpg")


def test_swapping_the_photos_changes_nothing(verifier, portraits):
    a, b = portraits / "collins_altered.jpg", portraits / "hopper.jpg"
    assert verifier.verify(a, b).probability == pytest.approx(verifier.verify(b, a).probability, rel=1e-4)


def test_paths_bytes_images_and_arrays_score_alike(verifier, portraits):
    path = portraits / "hopper.jpg"
    forms = [path, str(path), path.read_bytes(), Image.open(path), np.asarray(Image.open(path))]
    assert len({verifier.verify(form, portraits / "collins.png") for form in forms}) == 1


def test_an_error_carries_its_photos_position_and_name(verifier, portraits):
    good, wall = portraits / "hopper.jpg", portraits / "wall.png"
    with pytest.raises(NoFaceError, match=r"^no face was found in the second photo; give") as nameless:
        verifier.verify(good, np.zeros((100, 100, 3), np.uint8))
    with wall.open("rb") as file, pytest.raises(NoFaceError, match=r"wall\.png: no face") as named:
        verifier.verify(file, good)
    errors = pickle.loads(pickle.dumps([nameless.value, named.value]))
    assert [(x.position, x.name, x.code, x.cause) for x in errors] == [
        (1, None, "no_face", "no face found"),
        (0, str(wall), "no_face", "no face found"),
    ]


def test_a_person_erased_from_a_cut_out_is_not_compared(verifier, group_photo, hopper):
    cut_out = np.array(group_photo.convert("RGBA"))
    cut_out[:, 250:, 3] = 0
    result = verifier.verify(encoded(Image.fromarray(cut_out)), hopper)
    assert not result.same and result.faces[0].count == 1 and result.faces[0].box[2] < 250


def test_an_opencv_frame_with_its_channels_reversed_is_the_photo(verifier, portraits, hopper):
    frame, other = np.ascontiguousarray(np.asarray(hopper)[..., ::-1]), portraits / "collins.png"
    assert verifier.verify(frame[..., ::-1], other) == verifier.verify(hopper, other)


def test_groups_of_strangers_do_not_pass_by_their_best_match(verifier, lfw):
    people = sorted({path.parent.name for pair in lfw.pairs("pairsDevTest.txt") for path in pair.paths})
    tiles = [np.asarray(Image.open(lfw.photos[person][0]))[30:220, 55:195] for person in people[::16][:60]]
    groups = [np.hstack(tiles[start : start + 6]) for start in range(0, 60, 6)]
    results = [verifier.verify(a, b, faces="best") for a, b in zip(groups[::2], groups[1::2], strict=True)]
    assert sum(result.probability > 0.5 for result in results) >= 3
    assert not any(results)


def test_the_choice_among_several_faces(verifier, group_photo, portraits):
    collins = portraits / "collins_altered.jpg"
    prominent, best = (verifier.verify(group_photo, collins, faces=each) for each in ("prominent", "best"))
    assert (prominent.same, best.same) == (False, True)
    assert [face.count for face in prominent.faces + best.faces] == [2, 1, 2, 1]
    assert best.faces[0].box[2] < 250 < prominent.faces[0].box[0]
    assert verifier.verify(collins, collins, faces="one").same
    with pytest.raises(PhotoError, match=r"^the first photo shows 2 faces"):
        verifier.verify(group_photo, collins, faces="one")
    with pytest.raises(HybridTFError, match="choose from prominent, one, best"):
        verifier.verify(group_photo, collins, faces="all")


def test_a_crowd_is_counted_and_matched_unless_that_takes_too_many_comparisons(
    dlib_verifier, hopper, monkeypatch
):
    crowd = np.tile(hopper.crop((100, 30, 420, 400)).reduce(4), (3, 7, 1))
    assert dlib_verifier.verify(crowd, hopper).faces[0].count == 21 and dlib_verifier.verify(
        crowd, hopper, faces="best"
    )
    monkeypatch.setattr(matching, "MAX_COMPARISONS", 20)
    [outcome] = dlib_verifier.verify_many([(hopper, crowd)], faces="best")
    assert not outcome and str(outcome).startswith("the second photo shows 21 faces, too many to compare")


def test_a_stricter_rate_raises_the_threshold(verifier, hopper):
    results = [verifier.verify(hopper, hopper, far=far) for far in (0.3, None, 0.01)]
    assert results[0].threshold < results[1].threshold == verifier.info.threshold < results[2].threshold


def test_the_explanation_is_blue_for_one_person_and_red_for_two(tiny_verifier, portraits, tmp_path):
    def blueness(other):
        tiny_verifier.verify(portraits / "collins.png", portraits / other, explain=tmp_path / "why.png")
        bars = np.asarray(Image.open(tmp_path / "why.png"), float)[:400, -250:]
        return np.mean(bars[:, :, 2] - bars[:, :, 0])

    assert blueness("collins_altered.jpg") > 5 and blueness("hopper.jpg") < -5


def test_threads_share_a_verifier_from_its_first_call(tiny_folder, portraits):
    pairs = list(itertools.combinations(["collins.png", "collins_altered.jpg", "hopper.jpg"], 2)) * 4
    shared, alone = Verifier.load(tiny_folder), Verifier.load(tiny_folder)
    with ThreadPoolExecutor(6) as threads:
        results = list(threads.map(lambda pair: shared.verify(*(portraits / name for name in pair)), pairs))
    assert results == [alone.verify(portraits / a, portraits / b) for a, b in pairs[:3]] * 4


def test_one_open_file_may_be_both_photos(verifier, portraits):
    with (path := portraits / "collins.png").open("rb") as file:
        assert verifier.verify(file, file) == verifier.verify(path, path)


def test_of_two_bad_photos_the_first_is_named_though_the_second_fails_sooner(verifier, portraits):
    with pytest.raises(NoFaceError, match="the first photo"):
        verifier.verify(np.zeros((600, 600, 3), np.uint8), b"text")
    with pytest.raises(PhotoError, match="the second photo"):
        verifier.verify(portraits / "collins.png", b"text")


IN_POOLS = """
import multiprocessing, sys
from hybrid_tf import Verifier
model, *photos = sys.argv[1:]
verifier = Verifier.load(model)
print(verifier.verify(*photos).probability)
def inherited():
    return next(verifier.verify_many([photos], faces="best"))
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.apply_async(inherited).get(60).probability)
with multiprocessing.get_context("spawn").Pool(1) as pool:
    print(pool.apply_async(verifier.verify, photos).get(60).probability)
"""


def test_a_verifier_survives_a_fork_and_goes_to_a_spawned_process(tiny_folder, portraits):
    done = run(
        sys.executable, "-c", IN_POOLS, tiny_folder, portraits / "collins.png", portraits / "hopper.jpg"
    )
    assert len(done.stdout.split()) == 3 and len(set(done.stdout.split())) == 1


def test_the_bundled_model_is_small_and_whole():
    info = ModelInfo.read(BUNDLED_MODEL)
    assert sum(path.stat().st_size for path in BUNDLED_MODEL.iterdir()) <= 15e6
    assert info.architecture.encoder.local_maps and info.teacher == "dlib_resnet"
    assert (info.recipe["name"], info.data["split_source"]) == ("distilled", "peopleDevTrain.txt")
