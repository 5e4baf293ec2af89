import itertools
import shutil
from collections import Counter, defaultdict

import pytest

from hybrid_tf import HybridTFError
from hybrid_tf.faces.photos import photo_hash
from hybrid_tf.people.lfw import PAIR_LISTS, Lfw


def named_in(lfw, list_name):
    return {path.parent.name for pair in lfw.pairs(list_name) for path in pair.paths}


@pytest.mark.parametrize(("people_list", "test_people"), [(True, 1721), (False, 977)])
def test_no_person_is_in_two_splits(lfw, people_list, test_people):
    if not people_list:
        lfw = Lfw(lfw.photo_folder, {name: lfw.lists[name] for name in PAIR_LISTS})
    elif "peopleDevTrain.txt" not in lfw.lists:
        pytest.skip("needs peopleDevTrain.txt, which LFW's download mirror lacks")
    splits = lfw.splits(seed=0)
    assert sorted(itertools.chain(*splits.values())) == sorted(lfw.photos)
    assert named_in(lfw, "pairsDevTest.txt") <= set(splits["test"])
    assert lfw.split_source == ("peopleDevTrain.txt" if people_list else "pairsDevTest.txt")

    sizes = {split: len(people) for split, people in splits.items()}
    assert (sizes["test"], sizes["validation"], sizes["calibration"]) == (test_people, 100, 500)
    assert sizes["convnet"] / (sizes["convnet"] + sizes["rbm"]) == pytest.approx(0.8, abs=0.001)
    assert all(len(lfw.photos[person]) == 1 for person in splits["calibration"])


def test_no_photo_or_reordered_name_is_in_two_splits(lfw):
    splits_of = defaultdict(set)
    for split, people in lfw.splits(seed=0).items():
        for person in people:
            for mark in (frozenset(person.split("_")), *map(photo_hash, lfw.photos[person])):
                splits_of[mark].add(split)
    assert [mark for mark, splits in splits_of.items() if len(splits) > 1] == []


def test_view_2_has_ten_folds_of_separate_people(lfw):
    pairs, folds = lfw.pairs("pairs.txt"), lfw.folds()
    assert Counter((pair.fold, pair.same) for pair in pairs) == dict.fromkeys(
        itertools.product(range(1, 11), (True, False)), 300
    )
    assert len(folds) == 4281
    assert all(folds[path.parent.name] == pair.fold for pair in pairs for path in pair.paths)


def test_a_missing_photo_is_named(small_lfw, tmp_path):
    folder = shutil.copytree(small_lfw, tmp_path / "copy")
    photo = Lfw.in_folder(folder).pairs("pairsDevTest.txt")[0].paths[0]
    photo.unlink()
    with pytest.raises(HybridTFError, match=f"line 2: .*{photo.name} is missing"):
        Lfw.in_folder(folder).splits(seed=0)
