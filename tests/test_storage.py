import subprocess
import sys

from hybrid_tf.storage import staged, write_text

WRITE_AND_WAIT = """
import sys, pathlib
from hybrid_tf.storage import staged
with staged(pathlib.Path(sys.argv[1])) as draft:
    draft.write_text("half")
    print(flush=True)
    input()
"""


def test_a_draft_stays_while_its_writer_lives_and_goes_once_that_is_killed(tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", WRITE_AND_WAIT, tmp_path / "1"], **pipes) as writer:
        writer.stdout.readline()
        write_text(tmp_path / "1", "first")
        assert len(list(tmp_path.glob(".incomplete-*/1/1"))) == 1
        writer.kill()
    write_text(tmp_path / "1", "second")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"1": "second"}


def test_a_private_folder_is_closed_to_others_while_it_is_written_and_after(tmp_path):
    with staged(tmp_path / "faces", private=True) as draft:
        draft.mkdir()
        (draft / "face").touch()
        assert [path.stat().st_mode & 0o777 for path in tmp_path.iterdir()] == [0o700]
    assert [path.stat().st_mode & 0o777 for path in sorted(tmp_path.rglob("*"))] == [0o700, 0o600]
