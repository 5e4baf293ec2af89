"""Why a verdict is "unsure", in words."""

from collections.abc import Sequence

from hybrid_tf.errors import by_position
from hybrid_tf.faces.flaws import advice_on
from hybrid_tf.inference.thresholds import is_same
from hybrid_tf.presets.info import ModelInfo
from hybrid_tf.verdict import Face


def why_unsure(info: ModelInfo, probability: float, faces: Sequence[Face], names: Sequence[str]) -> str:
    """`names` are the two photos', and empty where one has none."""
    strict = (
        f" The pair passes the model's own threshold of {info.threshold:.4f}, but a stricter one applies."
    )
    return _cause(info, faces, names) + (strict if is_same(probability, info.threshold) else "")


def _cause(info: ModelInfo, faces: Sequence[Face], names: Sequence[str]) -> str:
    poor = [
        f"the face in {name or by_position(position)} is {face.weakness}"
        for position, (face, name) in enumerate(zip(faces, names, strict=True))
        if face.weakness
    ]
    if poor:
        poorest = min(faces, key=lambda face: face.quality)
        return f"The model cannot tell, because {' and '.join(poor)}; {advice_on(poorest.weakness)}."
    better_model = "" if info.architecture.face_network else ", or the more accurate default model"
    return (
        "The model cannot tell, because people who only look alike can score this high; "
        f"try other photos that show each face clearly from the front{better_model}."
    )
