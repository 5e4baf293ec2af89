"""Choosing the devices that share each batch."""

import tensorflow as tf

from hybrid_tf.errors import HybridTFError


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
