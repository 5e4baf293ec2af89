"""Finding the mistakes in labelled photos."""

import functools
import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from PIL import Image

from hybrid_tf.albums import copies
from hybrid_tf.albums.face_page import Section, write_page
from hybrid_tf.albums.labelled import Filed, Labelled, from_gallery, from_photos
from hybrid_tf.albums.scorer import Scorer, require_identity
from hybrid_tf.errors import HybridTFError
from hybrid_tf.gallery.agreement import mismatches
from hybrid_tf.gallery.database import is_database
from hybrid_tf.gallery.gallery import Gallery
from hybrid_tf.gallery.looks import best_probabilities
from hybrid_tf.inference.engine import Engine
from hybrid_tf.inference.template import Template
from hybrid_tf.inference.verifier import Verifier
from hybrid_tf.progress import progress_bar
from hybrid_tf.storage import cache_folder

Kind = Literal["misfiled", "same_person", "duplicate"]
# In so many of a person's photos, every face is a candidate for being theirs.
_PHOTOS_CROSSED, _FACES_CROSSED = 6, 6
# A user must look at every finding, so two names need a closer match than two faces need to share a group.
_RARER = 5


@dataclass(frozen=True)
class Finding:
    """`photos` and `people` have the suspect first. A misfiled photo's second person is whom it shows."""

    kind: Kind
    photos: list[str]
    people: list[str]
    probability: float

    def __str__(self) -> str:
        first, *others = self.people
        if self.kind == "duplicate":
            return f"{self.photos[0]} is a copy of {self.photos[1]}"
        if self.kind == "same_person":
            return f"{first} and {others[0]} seem to be one person"
        shown = (
            f"seems to show {others[0]}, not {first}" if others else f"does not match {first}'s other photos"
        )
        return f"{self.photos[0]} {shown}"


class _Chosen(NamedTuple):
    """The face of a photo that is likeliest its person's. `doubt` is 0 where it agrees with their others."""

    person: str
    photo: str
    face: int
    doubt: float


class _Found(NamedTuple):
    finding: Finding
    shown: list[_Chosen]


def check(
    people: str | os.PathLike[str],
    verifier: Verifier,
    *,
    report: str | os.PathLike[str] | None = None,
    cache: str | os.PathLike[str] | None = None,
    on_skipped: Callable[[str], object] = warnings.warn,
) -> list[Finding]:
    """Lists misfiled photos, people under two names, and copies of a photo, the surest first.

    >>> gallery = Gallery.open("club.db", verifier := Verifier.load("dlib_resnet"))
    >>> _ = gallery.enroll_people({"Eileen": "collins.png", "E. Collins": "collins_altered.jpg"})
    >>> sorted(finding.kind for finding in check("club.db", verifier))
    ['duplicate', 'same_person']

    Args:
        people: A folder with one folder per person, a manifest, or a gallery's file.
        report: Where to write a page with each finding's faces.
        on_skipped: Is told of each photo that cannot be checked.
    """
    require_identity(engine := verifier.engine)
    if report and Path(report).suffix.lower() not in (".html", ".htm"):
        raise HybridTFError(f"{report}: the report is a web page; give a name that ends in .html")
    with (
        nullcontext(from_gallery(Gallery.open(people, verifier)))
        if is_database(Path(people))
        else from_photos(Path(people), engine, Path(cache or cache_folder()))
    ) as labelled:
        for line in labelled.skipped:
            on_skipped(line)
        if not labelled.people:
            raise HybridTFError(f"{people}: has no face that can be compared; give other photos")
        found = sorted(_findings(engine, labelled), key=lambda each: -each.finding.probability)
        if report:
            note = f"In {people}, by the model {verifier.name}. The surest come first."
            write_page(
                Path(report), f"Findings: {len(found):,}", note, (_section(labelled, x) for x in found)
            )
    return [each.finding for each in found]


def _findings(engine: Engine, labelled: Labelled) -> Iterator[_Found]:
    chosen, vectors = list[_Chosen](), list[np.ndarray]()
    with progress_bar("Checking people", len(labelled.people)) as bar:
        for person, photos in labelled.people.items():
            faces, templates = zip(*_own_faces(engine, labelled, photos), strict=True)
            chosen += map(
                _Chosen, [person] * len(faces), (x.photo for x in photos), faces, _doubts(engine, templates)
            )
            vectors += [each.vector for each in templates]
            bar.advance(1)
    scorer = Scorer(
        engine, np.array(vectors), lambda rows: labelled.templates([chosen[x].face for x in rows])
    )
    yield from _duplicates(scorer, labelled, chosen)
    yield from _mislabelled(scorer, chosen)


def _own_faces(engine: Engine, labelled: Labelled, photos: list[Filed]) -> Iterator[tuple[int, Template]]:
    """Of several faces, the one that is most like a face in the person's other photos."""
    simplest = sorted(photos, key=lambda each: len(each.faces))[:_PHOTOS_CROSSED]
    candidates = [(x, face) for x in simplest for face in labelled.templates(x.faces[:_FACES_CROSSED])]
    for photo in photos:
        faces, others = labelled.templates(photo.faces), [x for owner, x in candidates if owner is not photo]
        best = 0
        if len(faces) > 1 and others:
            scores = engine.probabilities([(face, other) for face in faces for other in others])
            highest = scores.reshape(len(faces), -1).max(axis=1)
            # A companion may be in several photos too, so the most prominent face keeps any good match.
            best = 0 if highest[0] > 0.5 else int(highest.argmax())
        yield photo.faces[best], faces[best]


def _doubts(engine: Engine, faces: Sequence[Template]) -> list[float]:
    """For each face that `enroll` would reject, the probability that it is someone else's."""
    doubts, rejected = [0.0] * len(faces), mismatches(engine, [], faces)
    for number in rejected:
        others = [x for at, x in enumerate(faces) if at not in rejected] or [
            *faces[:number],
            *faces[number + 1 :],
        ]
        doubts[number] = 1 - float(best_probabilities(engine, [faces[number]], others)[0])
    return doubts


def _duplicates(scorer: Scorer, labelled: Labelled, chosen: list[_Chosen]) -> Iterator[_Found]:
    """Each copy is listed once, beside the earliest photo that it repeats."""

    @functools.lru_cache(50_000)
    def fingerprint(row: int) -> np.ndarray:
        image = labelled.image(chosen[row].face)
        return np.zeros(1) if image is None else copies.fingerprint(image)

    listed = set[int]()
    for a, b in scorer.nearest(scorer.vectors).tolist():
        if (
            b not in listed
            and (alike := float(np.sum(fingerprint(a) * fingerprint(b)))) > copies.LEAST_CORRELATION
        ):
            listed.add(b)
            yield _found("duplicate", sorted([chosen[b], chosen[a]], key=lambda x: -x.doubt), min(alike, 1))


def _mislabelled(scorer: Scorer, chosen: list[_Chosen]) -> Iterator[_Found]:
    """Compares sets of faces: each person's that agree, and each doubted face alone."""
    sets: dict[object, list[int]] = {}
    for row, each in enumerate(chosen):
        sets.setdefault(row if each.doubt else each.person, []).append(row)
    rows, firsts = list(sets.values()), [chosen[each[0]] for each in sets.values()]
    stand_ins = np.array([[*each, *[-1] * scorer.stand_ins][: scorer.stand_ins] for each in rows])
    pooled = np.array([scorer.engine.pooled(scorer.vectors[each[each >= 0]]) for each in stand_ins])
    pairs = scorer.nearest(pooled)
    scores, rivals = scorer.sets(stand_ins, pairs), dict[int, int]()
    likely, sure = scorer.cut(len(rows)), scorer.cut(len(rows) * _RARER)
    for score, pair in sorted(zip(scores.tolist(), pairs.tolist(), strict=True), reverse=True):
        a, b = sorted(pair, key=lambda x: (not firsts[x].doubt, len(rows[x])))
        if score > (likely if firsts[a].doubt else sure) and firsts[a].person != firsts[b].person:
            if firsts[a].doubt:
                rivals.setdefault(a, b)
            else:
                yield _found("same_person", [firsts[a], firsts[b]], float(1 / (1 + np.exp(-score))))
    doubted: dict[str, list[int]] = {}
    for number in (number for number, each in enumerate(firsts) if each.doubt):
        doubted.setdefault(firsts[number].person, []).append(number)
    for person, numbers in doubted.items():
        agreeing = [chosen[row] for row in sets.get(person, [])[:2]]
        # Where no photos agree, nothing says which is the wrong one, unless it shows somebody else.
        for number in numbers if agreeing else [x for x in numbers if x in rivals] or numbers[-1:]:
            others = agreeing or [firsts[x] for x in numbers if x != number]
            shown = [firsts[number], *others, *([firsts[rivals[number]]] if number in rivals else [])]
            yield _found("misfiled", shown, firsts[number].doubt)


def _found(kind: Kind, shown: list[_Chosen], probability: float) -> _Found:
    people = list(dict.fromkeys(each.person for each in shown))
    return _Found(Finding(kind, [each.photo for each in shown], people, probability), shown)


def _section(labelled: Labelled, found: _Found) -> Section:
    images = (labelled.image(each.face) for each in found.shown)
    pictures = (None if image is None else Image.fromarray(image) for image in images)
    faces = list(zip(pictures, (f"{x.person}: {Path(x.photo).name}" for x in found.shown), strict=True))
    return Section(str(found.finding), f"Probability {found.finding.probability:.3f}", faces)
