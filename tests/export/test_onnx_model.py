import json
import sys

import numpy as np
import pytest

from tests.support import in_this_process, run

WITH_ONNX_RUNTIME_ALONE = """
import json, sys
sys.modules.update(dict.fromkeys(["hybrid_tf", "tensorflow", "keras", "onnx"]))
import numpy as np, onnxruntime
model, embed, compare = (onnxruntime.InferenceSession(f"1/{x}.onnx") for x in ("model", "embed", "compare"))
given = dict(np.load("faces.npz"))
whole = model.run(["probability"], given)[0]
for x in "ab":
    [given[f"vector_{x}"]] = embed.run(["vector"], {y: given[f"{y}_{x}"] for y in ("face", "landmarks")})
in_steps = compare.run(["probability"], {each.name: given[each.name] for each in compare.get_inputs()})[0]
print(json.dumps([whole.tolist(), in_steps.tolist(), model.get_modelmeta().custom_metadata_map]))
"""


@pytest.mark.parametrize(
    "model",
    ["tiny_verifier", *(pytest.param(x, marks=pytest.mark.slow) for x in ("verifier", "dlib_verifier"))],
)
def test_the_files_give_the_verifiers_probability(model, request, tiny_folder, portraits, tmp_path):
    verifier = request.getfixturevalue(model)
    folder = tiny_folder if "tiny" in model else verifier.name
    in_this_process("export", tmp_path, "--format", "onnx", "--model", folder, "--threshold", 0.75)
    ann, *others = (
        verifier.detect(portraits / x)[0] for x in ("collins.png", "collins_altered.jpg", "hopper.jpg")
    )
    inputs = {
        f"{key}_{side}": np.array([face.aligned[part] for face in faces], dtype)
        for side, faces in (("a", [ann, ann]), ("b", others))
        for part, (key, dtype) in enumerate((("face", np.uint8), ("landmarks", np.float32)))
    }
    np.savez(tmp_path / "faces.npz", **inputs)
    whole, in_steps, facts = json.loads(
        run(sys.executable, "-c", WITH_ONNX_RUNTIME_ALONE, cwd=tmp_path).stdout
    )
    expected = pytest.approx([verifier.verify(ann, other).probability for other in others], rel=1e-3)
    assert whole == expected and in_steps == expected and facts["threshold"] == "0.75"
