import pytest

from hybrid_tf import HybridTFError
from hybrid_tf.data.output_folder import check_apart, check_reports_are_ours
from hybrid_tf.people.sources import read_collection
from tests.people.test_sources import write
from tests.support import in_this_process

PREPARED = {
    "hybrid_folders/faces/1.0.0/dataset_info.json": "{}",
    "rejects.csv": "name,reason,kind\n",
    "prepare.log": "Generating splits",
}


@pytest.mark.parametrize(
    ("files", "output", "cause"),
    [
        ({}, "people", "both the source and the output"),
        ({}, "alias", "both the source and the output"),
        ({}, "people/lfw", "look like LFW's folder"),
        ({"out": ""}, "out", "not a folder"),
        ({"out/rejects.csv": "name,reason,kind\n"}, "out", "rejects.csv: prepare did not write this"),
        ({"out/rejects.csv": "mine", "out/.locks/prepare": ""}, "out", "rejects.csv: prepare did not write"),
        ({"out/prepare.log": "mine"}, "out", "prepare.log: prepare did not write this"),
    ],
)
def test_an_output_that_would_spoil_something_is_refused_before_any_write(tmp_path, files, output, cause):
    write(tmp_path, files | {"people/a/1.jpg": "a", "people/b/1.jpg": "b"})
    (tmp_path / "alias").symlink_to("people")
    before = set(tmp_path.rglob("*"))
    with pytest.raises(HybridTFError, match=cause):
        in_this_process("prepare", tmp_path / "people", "--output", tmp_path / output)
    assert set(tmp_path.rglob("*")) == before


@pytest.mark.parametrize("inside", [".", "data"])
def test_a_dataset_among_people_changes_nothing_and_can_be_built_again(tmp_path, inside):
    before = read_collection(write(tmp_path, ["a/1.jpg", "b/1.jpg"])).fingerprint
    write(tmp_path / inside, PREPARED)
    assert read_collection(tmp_path).fingerprint == before
    check_apart(tmp_path, tmp_path / "data")
    check_reports_are_ours(tmp_path / inside, with_rejects=True)
