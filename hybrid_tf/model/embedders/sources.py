"""From what a user gives as `--embedder` to a network."""

import functools
from pathlib import Path
from urllib.parse import unquote

from hybrid_tf.errors import ModelError, require_extra
from hybrid_tf.presets import dlib_file
from hybrid_tf.presets.dlib_resnet import read_dlib_resnet
from hybrid_tf.presets.embedder import Channels, PixelRange, Pretrained

_HUB = "hf://"


def read_embedder(
    source: str, channels: Channels = "rgb", pixel_range: PixelRange | None = None
) -> Pretrained:
    """Takes "dlib_resnet", the path of an ONNX file, or hf://OWNER/REPOSITORY[@REVISION]/FILE.

    The other two say what an ONNX file takes as its input.
    """
    if source == dlib_file.NAME:
        return read_dlib_resnet(dlib_file.dlib_file())
    require_extra("train", "onnx", "huggingface_hub")
    from hybrid_tf.model.embedders.onnx_file import read_onnx

    path = _from_hub(source) if source.startswith(_HUB) else Path(source)
    if not path.is_file():
        raise ModelError(
            f"{source}: no such file; give an ONNX file, {_HUB}OWNER/REPOSITORY/FILE.onnx or {dlib_file.NAME}"
        )
    return read_onnx(path, channels, pixel_range, functools.cache(functools.partial(_file_beside, source)))


def _file_beside(source: str, name: str) -> Path:
    """Never through a link, by which a stranger's archive could make a private file part of a model."""
    if source.startswith(_HUB):
        return _from_hub(f"{source.rpartition('/')[0]}/{name}")
    if (path := Path(source).parent / name).is_symlink() or not path.is_file():
        raise ModelError(f"{source}: keeps its weights in {name}; put that file itself in the same folder")
    return path


def _from_hub(address: str) -> Path:
    import huggingface_hub

    parts = address.removeprefix(_HUB).split("/", 2)
    if len(parts) < 3 or not all(parts):
        raise ModelError(f"{address}: names no file; write {_HUB}OWNER/REPOSITORY/FILE.onnx")
    repository, _, revision = "/".join(parts[:2]).partition("@")
    try:
        return Path(huggingface_hub.hf_hub_download(repository, parts[2], revision=unquote(revision) or None))
    except Exception as error:  # The hub's client and its HTTP library share no base class.
        cause = str(error).strip().partition("\n")[0]
        raise ModelError(
            f"{address}: cannot be downloaded ({cause}); check the address, or give the file's path"
        ) from None
