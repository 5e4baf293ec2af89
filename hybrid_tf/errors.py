"""Faults in what a user gave us. Each message is one line that names the file and what to do."""

import importlib.util
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self


class HybridTFError(Exception):
    """Bad input of any kind, and the base of the other errors. A command prints it and exits with 2.

    >>> verifier.verify("collins.png", "hopper.jpg", far=7)
    Traceback (most recent call last):
    hybrid_tf.errors.HybridTFError: false-accept rate 7: give a share between 0 and 1, such as 0.01
    """


# For a photo that has no name. Any other cause follows "the photo" as it is.
_SENTENCES = {
    "no_face": "no face was found in {photo}",
    "poor_face": "in {photo}, {cause}",
    "not_an_image": "{photo} is {cause}",
    "too_many_bytes": "{photo} is {cause}",
    "too_many_pixels": "{photo} has {cause}",
    "not_a_template": "{cause}",
}


class PhotoError(HybridTFError):
    """A photo is missing, unreadable or unusable.

    >>> try:
    ...     verifier.verify("collins.png", "gone.jpg")
    ... except PhotoError as error:
    ...     print(error.position, error.code, error.cause, error, sep=" | ")
    1 | missing | no such file | gone.jpg: no such file; check the path

    Attributes:
        code: A word for programs, such as "no_face". docs/python.md lists them.
        cause: What is wrong, in a few words.
        advice: What to do about it.
        position: 0 or 1, for the first or the second photo of a pair. None for a photo on its own.
        name: The photo's path, where it has one.
    """

    position: int | None = None
    name: str | None = None
    is_outcome = False
    _NOUN = "photo"

    def __init__(self, cause: str, advice: str = "", code: str = "unsupported") -> None:
        super().__init__(cause, advice, code)
        self.cause, self.advice, self.code = cause, advice, code

    def about(self, name: str | None, position: int | None = None) -> Self:
        """A copy for one use of the photo. It has no traceback, which would hold the pixels."""
        copy = type(self)(*self.args)
        copy.name, copy.position = name or None, position
        return copy

    @property
    def reason(self) -> str:
        """The cause and the advice, for a table that names the photo elsewhere."""
        return "; ".join(filter(None, (self.cause, self.advice)))

    def __str__(self) -> str:
        if self.name:
            return f"{self.name}: {self.reason}"
        sentence, photo = _SENTENCES.get(self.code, "{photo} {cause}"), by_position(self.position, self._NOUN)
        return "; ".join(filter(None, (sentence.format(photo=photo, cause=self.cause), self.advice)))

    def __bool__(self) -> bool:
        """False where `verify_many` yields it, so that `if outcome:` never takes an error for a match.

        Once it is raised it must be true, or `concurrent.futures` would drop it.
        """
        return not self.is_outcome or self.__traceback__ is not None or self.__cause__ is not None


class NoFaceError(PhotoError):
    """A photo was read, and shows no face.

    >>> verifier.encode("wall.png")
    Traceback (most recent call last):
    hybrid_tf.errors.NoFaceError: wall.png: no face found; give a photo that shows a face clearly
    """


class PoorFaceError(PhotoError):
    """A face shows too little to be compared: it is too small, too blurred, too dark, or mostly covered.

    >>> verifier.verify("collins.png", "hopper_blurred.png")
    Traceback (most recent call last):
    hybrid_tf.errors.PoorFaceError: hopper_blurred.png: the face is too blurred; give a clearer photo
    """


class TemplateError(PhotoError):
    """A template is damaged, from a newer release, or from another model.

    >>> Template.from_bytes(verifier.encode("hopper.jpg").to_bytes()[:500])
    Traceback (most recent call last):
    hybrid_tf.errors.TemplateError: the template is damaged; restore it, or encode its photo again
    """

    _NOUN = "template"


class ModelError(HybridTFError):
    """A model folder is missing, damaged or from a newer release.

    >>> Hybrid.from_preset("data")
    Traceback (most recent call last):
    hybrid_tf.errors.ModelError: data/model.json: cannot be read ...
    """


class GalleryError(HybridTFError):
    """A gallery is missing, damaged, another model's or from a newer release, or cannot be written.

    >>> Gallery.open("wall.png", verifier)
    Traceback (most recent call last):
    hybrid_tf.errors.GalleryError: wall.png: not a gallery; ...
    """


class NotEnrolledError(HybridTFError):
    """A gallery has nobody of that name, or no photo of that id.

    >>> Gallery.open("club.db", verifier).forget("Ann")
    Traceback (most recent call last):
    hybrid_tf.errors.NotEnrolledError: Ann: is not enrolled, ...
    """


class NameTakenError(HybridTFError):
    """Renaming would make two people one, and no merge was asked for."""


class MissingExtraError(HybridTFError, ImportError):
    """Something needs a part of the installation that was left out."""


def require_extra(extra: str, *modules: str) -> None:
    for module in modules:
        if not importlib.util.find_spec(module):
            raise MissingExtraError(
                f"{module} is not installed; install hybrid-tf again with its {extra} extra "
                f"(in a clone: pip install '.[{extra}]')"
            )


def by_position(position: int | None, noun: str = "photo") -> str:
    return f"the {noun}" if position is None else f"the {('first', 'second')[position]} {noun}"


@contextmanager
def errors_about(name: str | None, position: int | None = None) -> Iterator[None]:
    """Says which photo the work within is on."""
    try:
        yield
    except PhotoError as error:
        raise error.about(name, position) from None
