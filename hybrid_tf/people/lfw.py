"""Labeled Faces in the Wild as it lies on disk: its photos, its two views, and who may be trained on."""

import functools
import hashlib
from dataclasses import dataclass
from pathlib import Path

from hybrid_tf.errors import HybridTFError, errors_about
from hybrid_tf.faces.photos import photo_hash, read_photo
from hybrid_tf.people.pair_lists import ListedPair, read_pair_list
from hybrid_tf.people.sampling import split_people

PAIR_LISTS = ("pairs.txt", "pairsDevTrain.txt", "pairsDevTest.txt")
PHOTO_SIDE = 250
# Every photo is centred on the person whom it is labelled with.
FACE_BOX = (62.0, 62.0, 188.0, 188.0)
_PEOPLE_LIST = "peopleDevTrain.txt"
# Names that LFW treats as two people: one photo filed under both, or what seems to be one person named
# twice. Training on either would let a test person in, so both are only ever tested on.
TWICE_NAMED = frozenset().union(
    ("Andrew_Caldecott", "Andrew_Gilligan"),
    ("Bart_Hendricks", "Ricky_Ray"),
    ("Carlos_Beltran", "Raul_Ibanez"),
    ("Emmy_Rossum", "Eva_Amurri"),
    ("Nan_Wang", "Wang_Nan"),
    ("Shinya_Taniguchi", "Takahiro_Mori"),
    ("Talisa_Bratt", "Talisa_Soto"),
    ("Wang_Yingfan", "Yingfan_Wang"),
)


def is_lfw(folder: Path) -> bool:
    """Whole or not."""
    return (folder / "lfw").is_dir() or (folder / "pairsDevTest.txt").exists()


@dataclass(frozen=True)
class Lfw:
    """A copy of LFW: a folder with a folder a person, and its lists by file name."""

    photo_folder: Path
    lists: dict[str, Path]

    @classmethod
    def in_folder(cls, folder: Path) -> "Lfw":
        missing = [name for name in ("lfw", *PAIR_LISTS) if not (folder / name).exists()]
        if missing:
            raise HybridTFError(
                f"{folder}: has no {', '.join(missing)}; give the folder that holds lfw/ "
                "(unpacked from lfw.tgz) and LFW's three pair lists"
            )
        names = (*PAIR_LISTS, _PEOPLE_LIST)
        return cls(
            folder.resolve() / "lfw", {name: folder / name for name in names if (folder / name).exists()}
        )

    @functools.cached_property
    def photos(self) -> dict[str, list[Path]]:
        """Each person's photos."""
        photos: dict[str, list[Path]] = {}
        for path in sorted(self.photo_folder.glob("[!.]*/[!.]*.jpg")):
            photos.setdefault(path.parent.name, []).append(path)
        return photos

    @property
    def split_source(self) -> str:
        """The list that decides who belongs to View 1's test people."""
        return _PEOPLE_LIST if _PEOPLE_LIST in self.lists else "pairsDevTest.txt"

    def pairs(self, list_name: str) -> list[ListedPair]:
        pairs = read_pair_list(self.lists[list_name], self.photo_folder)
        for pair in pairs:
            missing = [f"line {pair.line}: {path} is missing" for path in pair.paths if not path.is_file()]
            if pair.error or missing:
                cause = pair.error or missing[0]
                raise HybridTFError(f"{self.lists[list_name]}: {cause}; fetch a whole copy of LFW")
        return pairs

    def folds(self) -> dict[str, int]:
        """The View 2 fold, from 1, of everyone whom `pairs.txt` names."""
        return {path.parent.name: pair.fold or 0 for pair in self.pairs("pairs.txt") for path in pair.paths}

    def splits(self, seed: int) -> dict[str, list[str]]:
        """View 1's people by split. No person is in two, and no split is empty."""
        named_in_test = {path.parent.name for pair in self.pairs("pairsDevTest.txt") for path in pair.paths}
        trainable = self.photos.keys() - named_in_test - TWICE_NAMED
        if _PEOPLE_LIST in self.lists:
            trainable &= set(self.lists[_PEOPLE_LIST].read_text(encoding="utf-8-sig").split())
        try:
            splits = split_people({person: len(self.photos[person]) for person in trainable}, seed)
        except HybridTFError as error:
            raise HybridTFError(f"{self.photo_folder}: {error}") from None
        splits["test"] = sorted(self.photos.keys() - trainable)
        return {split: people for split, people in splits.items() if people}

    @functools.cached_property
    def fingerprint(self) -> str:
        """Changes when any photo or list does."""
        files = [
            *self.lists.items(),
            *((path.name, path) for paths in self.photos.values() for path in paths),
        ]
        return hashlib.sha256(
            "".join(name + photo_hash(path) for name, path in sorted(files)).encode()
        ).hexdigest()

    def check_photos(self) -> None:
        """Raises for the first unusable photo, before a long job trips over it."""
        for paths in self.photos.values():
            for path in paths:
                with errors_about(str(path)):
                    size = read_photo(path).shape[:2]
                if size != (PHOTO_SIDE, PHOTO_SIDE):
                    raise HybridTFError(f"{path}: not {PHOTO_SIDE}×{PHOTO_SIDE}; use LFW's uncropped photos")
