"""Photos to verdicts."""

import itertools
import os
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Literal, get_args

from hybrid_tf.errors import HybridTFError, PhotoError, errors_about
from hybrid_tf.faces.selection import faces_in
from hybrid_tf.inference.engine import PAIR_BATCH_SIZE, Engine
from hybrid_tf.inference.matching import Candidates, best_matches
from hybrid_tf.inference.pair_stream import encoded_pairs
from hybrid_tf.inference.subjects import Encoded, Subject, encoded, name_of
from hybrid_tf.inference.template import Template
from hybrid_tf.inference.thresholds import threshold_for_pair
from hybrid_tf.presets.folder import Preset
from hybrid_tf.presets.info import ModelInfo
from hybrid_tf.threads import map_in_threads
from hybrid_tf.verdict import Face, FaceChoice, Result

# The engine that this process last unpickled. A pool sends the Verifier again with every task.
_unpickled: dict[uuid.UUID, Engine] = {}


def _check_choice(faces: str, choices: tuple[str, ...]) -> None:
    if faces not in choices:
        raise HybridTFError(f"faces={faces!r}: choose from {', '.join(choices)}")


class Verifier:
    """Says whether two photos show the same person. Get one from `Verifier.load`; threads may share it.

    A photo is a path, bytes, an open file, a PIL image or an array. A Face or a Template can stand for one.

    >>> verifier = Verifier.load()
    >>> "welcome" if verifier.verify("collins.png", "collins_altered.jpg") else "stop"
    'welcome'
    """

    def __init__(self, preset: Preset) -> None:
        self._engine: Engine | None = Engine(preset)
        self._preset, self._key = preset, uuid.uuid4()

    @classmethod
    def load(cls, folder: str | os.PathLike[str] | None = None) -> "Verifier":
        """Loads a model folder or a preset. The default is the bundled "lfw_distilled".

        The preset "dlib_resnet" downloads 21 MB on first use.

        >>> Verifier.load("no/such/model")
        Traceback (most recent call last):
        hybrid_tf.errors.ModelError: no/such/model/model.json: cannot be read ...

        Raises:
            ModelError: The folder is missing, damaged or from a newer release.
        """
        return cls(Preset.read(folder))

    def detect(self, photo: Subject) -> list[Face]:
        """Finds every face in a photo, the most prominent first. The list is empty where there is none.

        >>> len(verifier.detect("group.png")), len(verifier.detect("wall.png"))
        (2, 0)

        Raises:
            PhotoError: The photo cannot be read.
        """
        if isinstance(photo, Face | Template):
            return [photo.face if isinstance(photo, Template) else photo]
        with errors_about(name_of(photo)):
            return faces_in(photo)

    def encode(self, photo: Subject, *, faces: Literal["prominent", "one"] = "prominent") -> Template:
        """Makes the template of a photo's most prominent face, or of a Face that `detect` found.

        >>> templates = [verifier.encode(face) for face in verifier.detect("group.png")]
        >>> [verifier.verify(template, "collins_altered.jpg").same for template in templates]
        [False, True]

        Args:
            faces: With "one", a photo that shows several faces is refused.

        Raises:
            PhotoError: The photo cannot be read, shows no face (NoFaceError), or shows too little of it
                (PoorFaceError).
        """
        _check_choice(faces, ("prominent", "one"))
        return self._encoded(photo, None, faces).templates[0]

    def verify(
        self,
        a: Subject,
        b: Subject,
        *,
        far: float | None = None,
        threshold: float | None = None,
        faces: FaceChoice = "prominent",
        explain: str | os.PathLike[str] | None = None,
    ) -> Result:
        """Compares two photos.

        >>> result = verifier.verify("group.png", "collins_altered.jpg", faces="best", far=0.01)
        >>> result.same, result.faces[0].count
        (True, 2)

        Args:
            far: The false-accept rate: the share of impostor pairs to accept, such as 0.01.
            threshold: In place of `far`, the probability above which a pair is the same person. With
                neither, it is the model's own, which few look-alikes pass.
            faces: What to do when a photo shows several faces: take the most "prominent", demand just
                "one", or take the "best" match. The last raises the threshold for its many comparisons.
            explain: Where to write a PNG of both faces, with the parts that moved the verdict.

        Raises:
            PhotoError: A photo cannot be read, or has too many faces, none (NoFaceError), or one that
                shows too little (PoorFaceError). A template is damaged or another model's (TemplateError).
            HybridTFError: The model has no threshold for `far`.
        """
        threshold, photos = self._threshold(far, threshold, faces), (a, b)
        # Two threads cannot read one open file.
        sides = list(
            (map if a is b else map_in_threads)(lambda x: self._encoded(photos[x], x, faces), (0, 1))
        )
        candidates = Candidates(sides[0].templates, sides[1].templates, list(map(name_of, photos)))
        [result] = best_matches(self.engine, [candidates], threshold)
        if explain is not None:
            from hybrid_tf.inference import explanation, explanation_picture  # Matplotlib is slow to import.

            shown = [x.faces[x.faces.index(face)] for x, face in zip(sides, result.faces, strict=True)]
            explained = explanation.explain(self.engine, result, shown)
            explanation_picture.draw_explanation(Path(explain), result, explained)
        return result

    def verify_many(
        self,
        pairs: Iterable[tuple[Subject, Subject]],
        *,
        far: float | None = None,
        threshold: float | None = None,
        faces: FaceChoice = "prominent",
    ) -> Iterator[Result | PhotoError]:
        """Compares many pairs, faster than `verify` does. It yields each one's Result or error, in order.

        The pairs are read a few at a time, so they may come from a generator of any length. The keywords
        are those of `verify`. Only a match is true: an error is false, as is a Result that is not "same".

        >>> pairs = [("collins.png", other) for other in ("hopper.jpg", "wall.png", "collins_altered.jpg")]
        >>> for outcome in verifier.verify_many(pairs):
        ...     print(outcome if isinstance(outcome, PhotoError) else outcome.same)
        False
        wall.png: no face found; give a photo that shows a face clearly
        True
        """
        engine, single = self.engine, self._threshold(far, threshold, faces)

        def outcomes() -> Iterator[Result | PhotoError]:
            stream = encoded_pairs(engine, pairs, faces)
            while batch := list(itertools.islice(stream, PAIR_BATCH_SIZE)):
                matches = best_matches(engine, [x for x in batch if not isinstance(x, PhotoError)], single)
                yield from (x if isinstance(x, PhotoError) else next(matches) for x in batch)

        return outcomes()

    @property
    def info(self) -> ModelInfo:
        return self._preset.info

    @property
    def name(self) -> str:
        """What results call the model."""
        return self._preset.name

    def _threshold(self, far: float | None, threshold: float | None, faces: FaceChoice) -> float:
        _check_choice(faces, get_args(FaceChoice))
        return threshold_for_pair(self.info, far, threshold)

    def _encoded(self, subject: Subject, position: int | None, choice: FaceChoice) -> Encoded:
        with errors_about(name_of(subject), position):
            return encoded(self.engine, subject, choice)

    @property
    def engine(self) -> Engine:
        if not self._engine:
            self._engine = _unpickled.get(self._key) or Engine(self._preset)
            _unpickled.clear()
            _unpickled[self._key] = self._engine
        return self._engine

    def __getstate__(self) -> dict[str, Any]:
        # It is opened on first use: a pool waits for ever on a task that fails while it is unpickled.
        return vars(self) | {"_engine": None}
