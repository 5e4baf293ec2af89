"""Windows's ways, simulated."""

import mimetypes
import platform
import sqlite3
from contextlib import closing
from pathlib import Path, PureWindowsPath

from beam_pipelines.local_workers import quoted_for_the_shell
from hybrid_tf.gallery.database import sqlite_address
from hybrid_tf.server.app import page_files


def test_a_workers_python_is_quoted_for_cmd(monkeypatch):
    monkeypatch.setattr(platform, "system", lambda: "Windows")
    assert quoted_for_the_shell(r"C:\R&D files\python.exe") == r'"C:\R&D files\python.exe"'


def test_the_pages_scripts_keep_their_type_whatever_the_registry_says():
    mimetypes.add_type("text/plain", ".js")
    files = page_files()
    assert files.file_response(*files.lookup_path("page.js"), {"headers": []}).media_type == "text/javascript"


def test_a_gallery_on_a_share_has_an_address_that_sqlite_takes(tmp_path):
    (tmp_path / "a #1.db").touch()
    # Here, //server/share/… is the same file as /server/share/….
    with closing(
        sqlite3.connect(sqlite_address(PureWindowsPath(f"/{tmp_path}/a #1.db")), uri=True)
    ) as database:
        database.execute("CREATE TABLE people (name)")
    assert (tmp_path / "a #1.db").stat().st_size
    assert sqlite_address(PureWindowsPath(r"C:\club.db")) == "file:///C:/club.db?mode=rw"


def test_a_model_is_saved_into_an_empty_folder(identity_model, tmp_path, monkeypatch):
    def replace_as_on_windows(source, target):
        if target.is_dir():
            raise PermissionError
        return source.rename(target)

    monkeypatch.setattr(Path, "replace", replace_as_on_windows)
    identity_model.save_to_preset(tmp_path)
    assert (tmp_path / "model.json").is_file()
