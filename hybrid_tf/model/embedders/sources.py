"""From what a user gives as `--embedder` to a network."""

from pathlib import Path

from hybrid_tf.errors import ModelError, require_extra
from hybrid_tf.model.embedders import dlib_file
from hybrid_tf.model.embedders.dlib_resnet import read_dlib_resnet
from hybrid_tf.model.embedders.graph import Pretrained

_HUB = "hf://"


def read_embedder(source: str) -> Pretrained:
    """Takes "dlib_resnet", the path of an ONNX file, or hf://OWNER/REPOSITORY/FILE."""
    if source == dlib_file.NAME:
        return read_dlib_resnet(dlib_file.dlib_file())
    require_extra("train", "onnx", "huggingface_hub")
    from hybrid_tf.model.embedders.onnx_file import read_onnx

    path = _from_hub(source) if source.startswith(_HUB) else Path(source)
    if not path.is_file():
        raise ModelError(
            f"{source}: no such file; give an ONNX file, {_HUB}OWNER/REPOSITORY/FILE.onnx or {dlib_file.NAME}"
        )
    return read_onnx(path)


def _from_hub(address: str) -> Path:
    import huggingface_hub

    parts = address.removeprefix(_HUB).split("/", 2)
    if len(parts) < 3 or not all(parts):
        raise ModelError(f"{address}: names no file; write {_HUB}OWNER/REPOSITORY/FILE.onnx")
    try:
        return Path(huggingface_hub.hf_hub_download("/".join(parts[:2]), parts[2]))
    except Exception as error:  # The hub's client and its HTTP library share no base class.
        cause = str(error).strip().partition("\n")[0]
        raise ModelError(
            f"{address}: cannot be downloaded ({cause}); check the address, or give the file's path"
        ) from None
