"""Writing so that a killed process leaves the old result or the new one, never half of either."""

import errno
import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs

from hybrid_tf.errors import HybridTFError

CACHE_VARIABLE = "HYBRID_TF_CACHE"
_DRAFT_PREFIX, _DRAFT_LOCK = ".incomplete-", ".being-written"
_NO_ROOM = errno.ENOSPC, errno.EDQUOT, errno.EFBIG


def cache_folder() -> Path:
    return Path(os.environ.get(CACHE_VARIABLE) or platformdirs.user_cache_path("hybrid-tf"))


def note_place(kind: str, place: Path) -> Path:
    """Notes in the cache folder that faces lie in `place`, so that they can be erased. Returns the note."""
    name = os.fsencode(place.resolve())
    note = cache_folder() / f".{kind}" / hashlib.sha256(name).hexdigest()[:16]
    with suppress(OSError):  # A user need not have a cache folder.
        note.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not (note.exists() and note.stat().st_size):
            note.write_bytes(name)
    return note


def noted_places(kind: str) -> dict[Path, Path]:
    """By their notes."""
    places = {}
    with suppress(OSError):
        for note in (cache_folder() / f".{kind}").iterdir():
            with suppress(OSError):  # It has just been removed.
                if name := note.read_bytes():
                    places[note] = Path(os.fsdecode(name))
    return places


@contextmanager
def writing_to(place: object) -> Iterator[None]:
    """Turns a failed write, Python's or TensorFlow's, into an OSError that says where it was going."""
    try:
        yield
    except OSError as error:
        if error.errno and not error.filename:
            error.filename = place
        raise
    except Exception as error:
        for code in _NO_ROOM:
            if os.strerror(code) in getattr(error, "message", ""):
                raise OSError(code, os.strerror(code), place) from error
        raise


@contextmanager
def staged(target: Path, private: bool = False) -> Iterator[Path]:
    """Yields a path at which to write a file or folder, and renames that to `target` on success.

    Whatever holds faces must be `private`. Drafts of `target` that killed processes left are removed.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    _remove_abandoned_drafts(target)
    with (
        writing_to(target),
        ExitStack() as last,
        tempfile.TemporaryDirectory(
            prefix=_DRAFT_PREFIX, dir=target.parent, ignore_cleanup_errors=True
        ) as scratch,
        _lock(Path(scratch, _DRAFT_LOCK), wait=True),
    ):
        # The folder says what this is a draft of. It appears only once the lock is held.
        draft = Path(scratch, target.name, target.name)
        draft.parent.mkdir()
        if private:
            last.callback(_remove_note, note_place("drafts", Path(scratch)))
        yield draft
        if private:
            make_private(draft)
        draft.replace(target)


def _lock(path: Path, wait: bool) -> Any:
    import filelock  # Slow to import, and a verdict writes nothing.

    return filelock.FileLock(path, blocking=wait)


def _remove_abandoned_drafts(target: Path) -> None:
    for scratch in target.parent.glob(f"{_DRAFT_PREFIX}*"):
        with suppress(OSError):  # It is still being written, or it is another user's.
            if (scratch / target.name).exists():
                with _lock(scratch / _DRAFT_LOCK, wait=False):
                    shutil.rmtree(scratch)


def remove_private_drafts() -> None:
    """Of what killed processes were writing, wherever that was."""
    for note, scratch in noted_places("drafts").items():
        with suppress(OSError):  # It is still being written.
            if scratch.name.startswith(_DRAFT_PREFIX) and scratch.exists():
                with _lock(scratch / _DRAFT_LOCK, wait=False):
                    shutil.rmtree(scratch)
            note.unlink()


def _remove_note(note: Path) -> None:
    with suppress(OSError):
        note.unlink()


def make_private(path: Path) -> None:
    """Leaves a file, or a folder and all in it, to its owner alone."""
    for each in (path, *path.rglob("*")):
        each.chmod(0o700 if each.is_dir() else 0o600)


def remove_drafts(folder: Path) -> None:
    """Of what killed processes were writing. Call it only while no other can write there."""
    for draft in list(folder.rglob(f"{_DRAFT_PREFIX}*")):
        shutil.rmtree(draft, ignore_errors=True)


@contextmanager
def locked(folder: Path, name: str, wait: bool = False) -> Iterator[None]:
    """The system lets go of the lock when its process ends, so a kill leaves none behind."""
    lock = _lock(folder / ".locks" / name, wait)
    try:
        lock.acquire()
    except TimeoutError:
        raise HybridTFError(
            f"{folder}: another command is writing here; wait until it ends, or choose another --output"
        ) from None
    try:
        yield
    finally:
        lock.release()


def to_memmap(chunks: Iterable[np.ndarray], folder: Path | None) -> np.ndarray:
    """Joins chunks into an array in a nameless file, which the system keeps in memory as far as it fits."""
    with writing_to(folder), tempfile.TemporaryFile(dir=folder) as file:
        for chunk in chunks:
            file.write(chunk.tobytes())
        file.flush()
        return np.asarray(np.memmap(file, chunk.dtype, "r")).reshape(-1, *chunk.shape[1:])


def write_text(path: Path, text: str) -> None:
    with staged(path) as draft:
        draft.write_text(text, encoding="utf-8")


def write_json(path: Path, content: Any) -> None:
    write_text(path, json.dumps(content, indent=1) + "\n")


def write_arrays(path: Path, arrays: Mapping[str, Any]) -> None:
    with staged(path) as draft:
        np.savez(draft, allow_pickle=False, **arrays)


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
        return dict(archive)
