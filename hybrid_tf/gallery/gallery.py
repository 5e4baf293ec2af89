"""Enrolling people once, asking later who is in a photo, and putting mistakes right."""

import os
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, Self

from hybrid_tf.errors import GalleryError, NotEnrolledError, errors_about
from hybrid_tf.gallery.database import ModelRecord
from hybrid_tf.gallery.enrolling import NamedFace, enroll_photos
from hybrid_tf.gallery.file import GalleryFile
from hybrid_tf.gallery.identifying import Identifier, Match
from hybrid_tf.gallery.index import GalleryIndex
from hybrid_tf.gallery.looks import best_probabilities, largest_looks, probabilities
from hybrid_tf.gallery.migration import migrate
from hybrid_tf.gallery.names import Who, checked_id, checked_name
from hybrid_tf.inference.matching import result_of
from hybrid_tf.inference.subjects import Subject, encoded, is_one_subject, name_of
from hybrid_tf.inference.template import Template
from hybrid_tf.inference.thresholds import check_choice_of_threshold, is_same, threshold_for_pair
from hybrid_tf.inference.verifier import Verifier
from hybrid_tf.presets.names import DEFAULT_PRESET, FORMER_DEFAULT
from hybrid_tf.verdict import EnrolledPhoto, Enrollment, Face, Identification, LeftBehind, Person, Result

Photos = Subject | NamedFace | Iterable[Subject | NamedFace]
# Until their looks are saved, every other reader works them out for itself.
_PEOPLE_BETWEEN_SAVES = 100


class Identifications(NamedTuple):
    """`caveat` says where the threshold is not a measured one."""

    faces: list[Identification]
    caveat: str | None


class Gallery:
    """People and their templates, in one SQLite file that only its owner can read. Threads may share it.

    Where a method takes a name, `id=` says which of several namesakes is meant. The name may then be empty.

    >>> with Gallery.open("club.db", verifier) as gallery:
    ...     _ = gallery.enroll("Eileen Collins", ["collins.png"])
    ...     [face.person for face in gallery.identify("group.png")]
    [None, 'Eileen Collins']
    """

    def __init__(self, file: GalleryFile, verifier: Verifier) -> None:
        file.adopt = verifier.engine.adopted
        file.has_guest = file.model.fingerprint not in verifier.engine.preset.template_models
        # The former default's templates hold their faces, so the default serves its galleries too.
        if file.has_guest and (file.model.name, verifier.name) != (FORMER_DEFAULT, DEFAULT_PRESET):
            raise GalleryError(
                f"{file.path}: holds templates of the model {file.model.name}, not of {verifier.name}; "
                "use that model, or move the people with hybrid-tf migrate"
            )
        self.file, self._verifier, self._engine = file, verifier, verifier.engine
        self._index = GalleryIndex(file, self._engine)
        self._identifier = Identifier(self._engine, self._index)

    @classmethod
    def open(
        cls, path: str | os.PathLike[str], verifier: Verifier, *, pictures: bool | None = None
    ) -> "Gallery":
        """Opens a gallery of this verifier's model, and creates it if need be.

        >>> Gallery.open("hopper.jpg", verifier)
        Traceback (most recent call last):
        hybrid_tf.errors.GalleryError: hopper.jpg: not a gallery; ...

        Args:
            pictures: Whether to keep the aligned face of each photo that is enrolled from now on. By default
                a new gallery does, and any other goes on as it has.

        Raises:
            GalleryError: The file is no gallery, is damaged, or is another model's.
        """
        gallery = cls(
            GalleryFile(Path(path), ModelRecord.of(verifier.engine.preset), pictures is not False), verifier
        )
        if pictures is not None:
            gallery.file.keep_pictures(pictures)
        return gallery

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Every call has saved its own work, and none keeps the file open."""

    def people(self) -> dict[str, int]:
        """Everyone's number of photos, by name. Namesakes read "NAME (id ID)".

        >>> Gallery.open("club.db", verifier).people()
        {}
        """
        people = self.members()
        names = Counter(each.name for each in people)
        return {str(Who(x.name, x.id if names[x.name] > 1 else None)): x.photos for x in people}

    def members(self) -> list[Person]:
        """Everyone, with their ids, in the order of their names.

        >>> _ = (gallery := Gallery.open("club.db", verifier)).enroll("Grace", "hopper.jpg", id="g-1906")
        >>> gallery.members()
        [Person(name='Grace', id='g-1906', photos=1)]
        """
        return self.file.people()

    def photos(self, name: str = "", *, id: str | None = None) -> list[EnrolledPhoto]:
        """A person's photos, the earliest first.

        >>> _ = (gallery := Gallery.open("club.db", verifier)).enroll("Grace", "hopper.jpg")
        >>> [(photo.id, photo.source) for photo in gallery.photos("Grace")]
        [(1, 'hopper.jpg')]
        """
        return self.file.photos(Who(name, id))

    def enroll(
        self, name: str, photos: Photos, force: bool = False, id: str | None = None
    ) -> list[Enrollment]:
        """Adds one face from each photo to a person, and returns what became of each photo.

        A face that clearly does not match the person's others is rejected. Of several faces in a photo, it
        takes the one that agrees with those.

        >>> gallery = Gallery.open("club.db", verifier)
        >>> [each.status for each in gallery.enroll("Grace", ["hopper.jpg", "group.png", "wall.png"])]
        ['enrolled', 'enrolled', 'rejected']

        Args:
            force: Takes a face that does not match, and of several that do not, the most prominent.
            id: Your own, exact key for the person, which keeps namesakes apart.
        """
        return self.enroll_people({(name, id): photos}, force=force)

    def enroll_people(
        self,
        people: Mapping[Any, Photos],
        on_progress: Callable[[int], None] = lambda photos: None,
        force: bool = False,
    ) -> list[Enrollment]:
        """As `enroll` for each name, or (name, id), and its photos. Each is then checked against the others.

        >>> gallery = Gallery.open("club.db", verifier)
        >>> gallery.enroll_people({"Eileen": "collins.png", "Grace": "collins_altered.jpg"})[-1].resembles
        'Eileen'
        """
        albums: list[tuple[Who, Any]] = []
        for person, photos in people.items():
            name, given_id = person if isinstance(person, tuple) else (person, None)
            is_one = isinstance(photos, NamedFace) or is_one_subject(photos)
            albums.append((Who(checked_name(name), checked_id(given_id)), [photos] if is_one else photos))
        done = []
        for outcomes in enroll_photos(self.file, self._engine, albums, force):
            done.append(outcomes)
            on_progress(len(outcomes))
            if not len(done) % _PEOPLE_BETWEEN_SAVES:
                self._index.save()
        if any(each.photo_id for outcomes in done for each in outcomes):
            self._index.save()
        return [outcome for outcomes in done for outcome in self._with_rivals(outcomes)]

    def _with_rivals(self, outcomes: Sequence[Enrollment]) -> Iterable[Enrollment]:
        """Notes whom else each new face matches better than it does the person's other photos."""
        is_new, who = any(each.photo_id for each in outcomes), Who(outcomes[0].person, outcomes[0].id)
        member = self.file.member_to_enroll(who) if is_new else None
        stored = {x.id: x.template for x in self.file.stored_photos(member.number)} if member else {}
        threshold = self._identifier.threshold(None, [*stored.values()]).value if stored else 1
        for outcome in outcomes:
            if member and (face := stored.get(outcome.photo_id)):
                others = (x for x in self._identifier.matches(face) if x.member and x.member[0] != member[0])
                rival, own = next(others, Match(0)), [x for x in stored.values() if x is not face]
                is_alike = is_same(rival.probability, threshold)
                if (
                    rival.member
                    and is_alike
                    and rival.probability >= best_probabilities(self._engine, [face], own)
                ):
                    outcome = replace(outcome, resembles=rival.member.name)
            yield outcome

    def identify(
        self, photo: Subject, *, far: float | None = None, threshold: float | None = None
    ) -> list[Identification]:
        """Names each face of a photo, the most prominent first. A name is given twice only to clear matches.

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
        check_choice_of_threshold(far, threshold)
        self.check_rate(far)
        faces = self._verifier.detect(photo)
        clear = [face for face in faces if not face.flaw]
        is_encoded = isinstance(photo, Face | Template) and clear
        templates = [self._verifier.encode(photo)] if is_encoded else self._engine.encode(clear)
        placed, caveat = self._identifier.threshold(far, templates if threshold is None else ())
        if threshold is not None:
            placed, caveat = threshold, None
        matches, found = iter(self._identifier.named(templates, placed)), []
        for face in faces:
            probability, member = Match(0.0) if face.flaw else next(matches)
            name, given_id = member.who if member else (None, None)
            grounds = probability, face.box, face.flaw, placed, self._verifier.name, face.weakness
            found.append(Identification(name, *grounds, given_id))
        return Identifications(found, caveat if templates else None)

    def names_in_one_photo(self, faces: Sequence[Template]) -> list[Who | None]:
        """What `identify` calls these clear faces, where they are all that a photo shows."""
        matches = self._identifier.named(faces, self._identifier.threshold(None, faces).value)
        return [member and member.who for _, member in matches]

    def check_rate(self, far: float | None) -> None:
        """Raises what `identify` would for this rate."""
        if far is not None:
            self._identifier.threshold(far)

    def verify(
        self,
        name: str,
        photo: Subject,
        *,
        far: float | None = None,
        threshold: float | None = None,
        id: str | None = None,
    ) -> Result:
        """Says whether a photo's most prominent face is this person's, as a log-in does.

        The rate is that of one comparison, as in `Verifier.verify`, however many people are enrolled.

        >>> _ = (gallery := Gallery.open("club.db", verifier)).enroll("Eileen", "collins.png")
        >>> gallery.verify("Eileen", "collins_altered.jpg", far=0.01).verdict
        'same'

        Raises:
            NotEnrolledError: Nobody has that name or id.
            PhotoError: As for `Verifier.encode`.
        """
        threshold, who = threshold_for_pair(self._engine.info, far, threshold), Who(name, id)
        member = self.file.member(who)
        with errors_about(name_of(photo)):
            [face] = encoded(self._engine, photo).templates
        person = [each.template for each in self.file.stored_photos(member.number)]
        if not (looks := largest_looks(self._engine, person)):
            raise NotEnrolledError(f"{who}: has just been forgotten")
        scores = probabilities(self._engine, [(face, look) for look in looks])
        pair, names = (
            (looks[scores.argmax()][0], face),
            (f"{member.name}'s photos", name_of(photo) or "the photo"),
        )
        return result_of(self._engine, float(scores.max()), pair, names, threshold, len(looks))

    def rename(
        self, old: str, new: str, merge: bool = False, *, id: str | None = None, into: str | None = None
    ) -> None:
        """Gives a person another name. Where someone else has it, the two are merged only with `merge`.

        >>> _ = (gallery := Gallery.open("club.db", verifier)).enroll("grace", "hopper.jpg")
        >>> gallery.rename("grace", "Grace")
        >>> gallery.people()
        {'Grace': 1}

        Args:
            into: With `merge`, the id of the other person, where several have that name.
        """
        self.file.rename(Who(old, id), new, merge, into)
        self._index.save()

    def forget(self, *names: str, ids: Iterable[str] = ()) -> None:
        """Erases people's names, templates and pictures from the file's bytes, by name, by id or by both.

        It also empties the cache of faces that `search`, `group` and `check` keep.

        >>> Gallery.open("club.db", verifier).forget("Ann")
        Traceback (most recent call last):
        hybrid_tf.errors.NotEnrolledError: Ann: is not enrolled, so nobody was forgotten; ...
        """
        self.file.forget(names, [ids] if isinstance(ids, str) else list(ids))
        self._index.refresh()

    def forget_photos(self, *ids: int) -> None:
        """Erases photos, by the ids that `photos` gives. Someone whose last photo goes is forgotten too.

        >>> [photo] = (gallery := Gallery.open("club.db", verifier)).enroll("Grace", "hopper.jpg")
        >>> gallery.forget_photos(photo.photo_id)
        >>> gallery.people()
        {}
        """
        self.file.forget_photos(ids)
        self._index.save()

    def migrate(self, verifier: Verifier, output: str | os.PathLike[str]) -> list[LeftBehind]:
        """Writes a new gallery for another model, with no originals, and leaves this one as it is.

        It returns the people of whom a picture was missing.

        >>> _ = (gallery := Gallery.open("club.db", verifier)).enroll("Grace", "hopper.jpg")
        >>> gallery.migrate(Verifier.load("dlib_resnet"), "better.db")
        []
        """
        return migrate(self.file, verifier.engine, Path(output), lambda photos: None)
