"""The number format in which this machine computes convolutions fastest."""

import os
from pathlib import Path

import keras

_CPU_INFO = Path("/proc/cpuinfo")


def has_fast_bfloat16() -> bool:
    """Without instructions for it, or without oneDNN, a processor computes bfloat16 slower than float32.

    Where there is a GPU, that does the training, and the processor's instructions say nothing of it.
    """
    return (
        keras.backend.backend() == "tensorflow"
        and os.environ.get("TF_ENABLE_ONEDNN_OPTS") != "0"
        and not keras.distribution.list_devices("gpu")
        and _CPU_INFO.exists()
        and "avx512_bf16" in _CPU_INFO.read_text()
    )


def fastest_dtype() -> str:
    return "mixed_bfloat16" if has_fast_bfloat16() else "float32"
