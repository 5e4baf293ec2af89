"""What a comparison needs of one face, and how that is stored."""

import struct
import zlib
from dataclasses import dataclass, field

import numpy as np

from hybrid_tf.errors import TemplateError
from hybrid_tf.faces.flaws import graded
from hybrid_tf.faces.geometry import CANVAS_SHAPE
from hybrid_tf.faces.settings import ALIGNMENT_VERSION
from hybrid_tf.verdict import Aligned, Face

FORMAT_VERSION = 2
# Format 1 does not say what is wrong with a poor face.
UNNAMED_WEAKNESS = "unclear"
# No model makes a larger number, and far larger ones would overflow in scoring.
MAX_VALUE = 1e6
MAGIC = b"hybridtf"
# The magic, the versions of the format and of the alignment, the encoder's fingerprint, the vector's length.
HEADER = struct.Struct("<8sBB32sI")
# Adler-32, which the SavedModel can compute too.
_CHECKSUM = struct.Struct("<I")
FACE_FIELDS = np.dtype(
    [
        ("box", "<i4", 4),
        ("count", "<i4"),
        ("landmarks", "<f8", (5, 2)),
        ("quality", "<f8"),
        ("weakness", "S32"),
        ("confidence", "<f8"),
    ]
)
ALIGNED_FIELDS = np.dtype([("image", "u1", CANVAS_SHAPE), ("landmarks", "<f4", (5, 2))])


@dataclass(frozen=True, eq=False)
class Template:
    """One face as one model has encoded it. Store it, and verify against it without the photo.

    >>> stored = verifier.encode("collins.png").to_bytes()
    >>> verifier.verify(Template.from_bytes(stored), "collins_altered.jpg").same
    True

    Attributes:
        face: Where the face was, and its quality. For a model with ConvNets it also holds its pixels.
        vector: What the identity signal needs of the face. It is empty for a model without that signal.
        model: The fingerprint of the weights that made the vector. Other models take this template
            only where it holds the pixels, and then encode those again.
        alignment: The version of the alignment that made it, or 0 where that was not recorded.
    """

    face: Face
    vector: np.ndarray = field(repr=False)
    model: str
    alignment: int = ALIGNMENT_VERSION

    @property
    def quality(self) -> float:
        """How clearly the face shows, from 0 to 1."""
        return self.face.quality

    def to_bytes(self) -> bytes:
        """The template as bytes, for a file or a database. Protect them as you would the photo.

        >>> len(verifier.encode("hopper.jpg").to_bytes())
        726
        """
        header = HEADER.pack(
            MAGIC, FORMAT_VERSION, self.alignment, bytes.fromhex(self.model), len(self.vector)
        )
        content = header + self.vector.astype("<f4").tobytes() + pack_face(self.face)
        return content + _CHECKSUM.pack(zlib.adler32(content))

    @classmethod
    def from_bytes(cls, stored: bytes | bytearray | memoryview) -> "Template":
        """Reads what `to_bytes` wrote.

        >>> Template.from_bytes(b"a photo")
        Traceback (most recent call last):
        hybrid_tf.errors.TemplateError: not a template; give the bytes that Template.to_bytes returned

        Raises:
            TemplateError: The bytes are no template, are damaged, or come from a newer release.
        """
        if not isinstance(stored, bytes | bytearray | memoryview) or stored[: len(MAGIC)] != MAGIC:
            raise TemplateError(
                "not a template", "give the bytes that Template.to_bytes returned", "not_a_template"
            )
        content, checksum = bytes(stored[: -_CHECKSUM.size]), stored[-_CHECKSUM.size :]
        if len(content) < HEADER.size:
            raise damaged_template()
        _, version, alignment, model, length = HEADER.unpack_from(content)
        if version > FORMAT_VERSION or alignment > ALIGNMENT_VERSION:
            raise TemplateError(
                "is from a newer release, or is damaged", "upgrade hybrid-tf", "damaged_template"
            )
        vector, face = content[HEADER.size :][: 4 * length], content[HEADER.size + 4 * length :]
        is_whole = len(face) in (FACE_FIELDS.itemsize, FACE_FIELDS.itemsize + ALIGNED_FIELDS.itemsize)
        if not is_whole or checksum != _CHECKSUM.pack(zlib.adler32(content)):
            raise damaged_template()
        return cls(unpack_face(face), np.frombuffer(vector, "<f4"), model.hex(), alignment)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Template) and self.to_bytes() == other.to_bytes()

    def __hash__(self) -> int:
        return hash((self.face, self.model))


def damaged_template() -> TemplateError:
    return TemplateError("is damaged", "restore it, or encode its photo again", "damaged_template")


def pack_face(face: Face) -> bytes:
    fields = face.box, face.count, face.landmarks, face.quality, face.weakness or "", face.confidence
    described = np.array(fields, FACE_FIELDS).tobytes()
    return described + (np.array(tuple(face.aligned), ALIGNED_FIELDS).tobytes() if face.aligned else b"")


def unpack_face(packed: bytes) -> Face:
    box, count, landmarks, quality, weakness, confidence = (
        part.tolist() for part in np.frombuffer(packed, FACE_FIELDS, 1)[0]
    )
    pixels = np.frombuffer(packed, ALIGNED_FIELDS, offset=FACE_FIELDS.itemsize)
    aligned = Aligned(pixels["image"][0], pixels["landmarks"][0]) if len(pixels) else None
    grade = graded(quality, weakness.decode() or UNNAMED_WEAKNESS)
    return Face(
        tuple(box), count, tuple(map(tuple, landmarks)), confidence=confidence, pixels=aligned, **grade
    )
