"""Choosing the devices that share each batch."""

from pathlib import Path

import tensorflow as tf

from hybrid_tf.errors import HybridTFError

_CPU_INFO = Path("/proc/cpuinfo")


def choose_strategy(devices: int | None) -> tf.distribute.Strategy:
    """Mirrors over `devices` GPUs (all of them by default), or over logical CPUs where there is no GPU.

    Call it before TensorFlow runs anything: logical devices cannot be made later.
    """
    gpus = len(tf.config.list_physical_devices("GPU"))
    devices = devices or gpus
    if devices <= 1:
        return tf.distribute.get_strategy()
    if 0 < gpus < devices:
        raise HybridTFError(f"--devices {devices}: TensorFlow sees {gpus} GPUs; ask for at most that many")
    if not gpus:
        cpu = tf.config.list_physical_devices("CPU")[0]
        tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * devices)
    return tf.distribute.MirroredStrategy([f"{'GPU' if gpus else 'CPU'}:{index}" for index in range(devices)])


def is_one_cpu(strategy: tf.distribute.Strategy) -> bool:
    return strategy.num_replicas_in_sync == 1 and not tf.config.list_physical_devices("GPU")


def has_fast_bfloat16() -> bool:
    """Without instructions for it, a processor computes bfloat16 slower than float32.

    Where there is a GPU, that does the training, and the processor's instructions say nothing of it.
    """
    return (
        not tf.config.list_physical_devices("GPU")
        and _CPU_INFO.exists()
        and "avx512_bf16" in _CPU_INFO.read_text()
    )
