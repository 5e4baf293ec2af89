"""Enrolling people once, and asking later who is in a photo."""

import functools
import os
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, Self

from hybrid_tf.data.collection import person_key
from hybrid_tf.errors import GalleryError
from hybrid_tf.inference.enrolling import enroll_photos
from hybrid_tf.inference.gallery_file import GalleryFile, ModelRecord, checked_name
from hybrid_tf.inference.gallery_index import GalleryIndex
from hybrid_tf.inference.matching import ceiling
from hybrid_tf.inference.pooling import PHOTOS_FOR_CONVNETS, probabilities, stand_ins
from hybrid_tf.inference.subjects import Subject, is_one_subject
from hybrid_tf.inference.template import Template
from hybrid_tf.inference.thresholds import (
    GALLERY,
    SearchThreshold,
    check_choice_of_threshold,
    is_same,
    threshold_for_search,
)
from hybrid_tf.inference.verifier import Verifier
from hybrid_tf.verdict import Enrollment, Face, Identification

# How many people the whole model scores for each face.
_SHORTLIST = 5
# A new photo is checked against this many of the person's others.
_OWN_PHOTOS_CHECKED = 20


class Identifications(NamedTuple):
    """`caveat` says where the threshold is not a measured one."""

    faces: list[Identification]
    caveat: str | None


class Gallery:
    """People and their templates, in one SQLite file that only its owner can read. Threads may share it.

    >>> with Gallery.open("club.db", verifier) as gallery:
    ...     _ = gallery.enroll("Eileen Collins", ["collins.png"])
    ...     [face.person for face in gallery.identify("group.png")]
    [None, 'Eileen Collins']
    """

    def __init__(self, file: GalleryFile, verifier: Verifier) -> None:
        scorer = verifier.scorer
        if file.model.fingerprint not in scorer.template_models:
            raise GalleryError(
                f"{file.path}: holds templates of the model {file.model.name}, not of {scorer.name}; "
                "use that model, or enroll the photos again into a new gallery"
            )
        self._file, self._verifier, self._index = file, verifier, GalleryIndex(file, scorer)

    @classmethod
    def open(cls, path: str | os.PathLike[str], verifier: Verifier) -> "Gallery":
        """Opens a gallery of this verifier's model, and creates it if need be.

        >>> Gallery.open("hopper.jpg", verifier)
        Traceback (most recent call last):
        hybrid_tf.errors.GalleryError: hopper.jpg: not a gallery; ...

        Raises:
            GalleryError: The file is no gallery, is damaged, or is another model's.
        """
        scorer = verifier.scorer
        return cls(GalleryFile(Path(path), ModelRecord(scorer.encoder, scorer.name, scorer.source)), verifier)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Every call has saved its own work, and none keeps the file open."""

    def people(self) -> dict[str, int]:
        """Everyone's number of photos, by name.

        >>> Gallery.open("club.db", verifier).people()
        {}
        """
        return self._file.people()

    def enroll(self, name: str, photos: Subject | Iterable[Subject]) -> list[Enrollment]:
        """Adds one face from each photo to a person, and returns what became of each photo.

        Of several faces, it takes the one that agrees with the person's other photos.

        >>> gallery = Gallery.open("club.db", verifier)
        >>> [each.status for each in gallery.enroll("Grace", ["hopper.jpg", "group.png", "wall.png"])]
        ['enrolled', 'enrolled', 'rejected']
        """
        return self.enroll_people({name: photos})

    def enroll_people(
        self,
        people: Mapping[str, Subject | Iterable[Subject]],
        on_progress: Callable[[int], None] = lambda photos: None,
    ) -> list[Enrollment]:
        """As `enroll` for each name and its photos. Each photo is then checked against all the others.

        >>> gallery = Gallery.open("club.db", verifier)
        >>> people = {"Eileen": "collins.png", "Grace": ["hopper.jpg", "collins_altered.jpg"]}
        >>> gallery.enroll_people(people)[-1].resembles
        'Eileen'
        """
        albums = [(checked_name(name), [x] if is_one_subject(x) else x) for name, x in people.items()]
        photos = ((name, photo) for name, album in albums for photo in album)  # type: ignore[union-attr]
        done = []
        for outcomes in enroll_photos(self._file, self._verifier.scorer, photos):  # type: ignore[arg-type]
            done.append(outcomes)
            on_progress(len(outcomes))
        return [outcome for outcomes in done for outcome in self._checked(outcomes)]

    def _checked(self, outcomes: Sequence[tuple[Enrollment, bytes]]) -> Iterable[Enrollment]:
        scorer, is_new = self._verifier.scorer, any(each.status == "enrolled" for each, _ in outcomes)
        person = self._file.person(outcomes[0][0].person) if is_new else None
        for outcome, key in outcomes:
            if outcome.status == "enrolled" and person and (face := person.templates.get(key)):
                threshold = self._threshold(self._index.size(), None, face).value
                rivals = [
                    (probability, name)
                    for probability, name in self._candidates(face)
                    if person_key(name) != person_key(person.name) and is_same(probability, threshold)
                ]
                own = [x for photo, x in person.templates.items() if photo != key][:_OWN_PHOTOS_CHECKED]
                if rivals and not (
                    own and probabilities(scorer, [(face, stand_ins(scorer, own))])[0] > max(rivals)[0]
                ):
                    outcome = replace(outcome, resembles=max(rivals)[1])
            yield outcome

    def identify(
        self, photo: Subject, *, far: float | None = None, threshold: float | None = None
    ) -> list[Identification]:
        """Names each face of a photo, the most prominent first. Nobody is named twice.

        >>> gallery = Gallery.open("club.db", verifier)
        >>> _ = gallery.enroll("Grace Hopper", "hopper.jpg")
        >>> gallery.identify("collins.png", far=0.001)[0].person is None
        True

        Args:
            far: The share of unknown faces that may get a name, however many people are enrolled. Without
                it the share is 0.01, with a warning where the model's calibration cannot support that.
            threshold: In place of `far`, the probability above which a face gets a name.

        Raises:
            PhotoError: The photo cannot be read.
            HybridTFError: The model's calibration cannot support `far` among so many people.
        """
        faces, caveat = self.identify_with_caveat(photo, far, threshold)
        if caveat:
            warnings.warn(caveat, stacklevel=2)
        return faces

    def identify_with_caveat(
        self, photo: Subject, far: float | None, threshold: float | None = None
    ) -> Identifications:
        """As `identify`, for callers that pass the warning on in their own way."""
        scorer = self._verifier.scorer
        check_choice_of_threshold(far, threshold)
        self.check_rate(far)
        faces = self._verifier.detect(photo)
        clear = [number for number, face in enumerate(faces) if not face.flaw]
        if isinstance(photo, Face | Template):
            encoded = [self._verifier.encode(photo) for _ in clear]
        else:
            encoded = scorer.encode([faces[number] for number in clear]) if clear else []
        templates = dict(zip(clear, encoded, strict=True))
        people, caveat = self._index.size(), None
        if threshold is None:
            threshold, caveat = self._threshold(people, far, *encoded)
            usual = (far or GALLERY.default_far) / max(people, 1)
            threshold = self._raised_for_own_people(threshold, usual, encoded)

        candidates = [(*x, number) for number, face in templates.items() for x in self._candidates(face)]
        answers = _one_face_per_person(candidates, threshold)
        found = []
        for number, face in enumerate(faces):
            person, probability = answers.get(number, (None, 0.0))
            found.append(
                Identification(
                    person, probability, face.box, face.flaw, threshold, scorer.name, face.weakness
                )
            )
        return Identifications(found, caveat if encoded else None)

    def check_rate(self, far: float | None) -> None:
        """Raises what `identify` would for this rate."""
        if far is not None:
            self._threshold(self._index.size(), far)

    def _threshold(self, people: int, far: float | None, *faces: Template) -> SearchThreshold:
        scorer = self._verifier.scorer
        highest = functools.partial(ceiling, scorer, *faces) if faces else lambda: 1.0
        return threshold_for_search(scorer.info, people, GALLERY, far, highest)

    def _raised_for_own_people(self, threshold: float, usual: float, faces: Sequence[Template]) -> float:
        """Higher, where the enrolled people are more alike than the calibration expects.

        `usual` is the rate for one comparison that `threshold` was placed for.
        """
        scorer = self._verifier.scorer
        if not (faces and (calibration := scorer.info.among_random_strangers)):
            return threshold
        if (rate := self._index.own_scores().rate_to_ask(calibration, usual, threshold)) == usual:
            return threshold
        highest = 1.0 if calibration.supports(rate) else ceiling(scorer, *faces)
        return max(threshold, calibration.extrapolated_threshold(rate, highest))

    def _candidates(self, face: Template) -> list[tuple[float, str]]:
        """The probability and the name of each of the people whom the face is most like."""
        scorer, found = self._verifier.scorer, list[tuple[float, str]]()
        numbers = self._index.shortlist(face.vector, _SHORTLIST)
        for start in range(0, len(numbers), _SHORTLIST):
            people = self._file.people_numbered(numbers[start : start + _SHORTLIST], PHOTOS_FOR_CONVNETS)
            pairs = [(face, stand_ins(scorer, list(x.templates.values()), x.vector)) for x in people]
            found += zip(probabilities(scorer, pairs), (each.name for each in people), strict=True)
        return found

    def forget(self, *names: str) -> None:
        """Erases people's names and templates from the file's bytes.

        >>> Gallery.open("club.db", verifier).forget("Ann")
        Traceback (most recent call last):
        hybrid_tf.errors.NotEnrolledError: Ann: is not enrolled, so nobody was forgotten; ...
        """
        self._file.forget(names)
        self._index.size()


def _one_face_per_person(
    candidates: Iterable[tuple[float, str, int]], threshold: float
) -> dict[int, tuple[str | None, float]]:
    """From probabilities, names and face numbers to each face's name and probability. The surest go first."""
    answers: dict[int, tuple[str | None, float]] = {}
    for probability, name, number in sorted(candidates, reverse=True):
        if number not in answers and all(name != taken for taken, _ in answers.values()):
            answers[number] = name if is_same(probability, threshold) else None, probability
    return answers
