"""Imports a prepared dataset into TFX: python tfx_pipeline.py DATA/hybrid_folders/faces/1.0.0 OUTPUT

It needs TFX, and not hybrid-tf.
"""

import sys
from pathlib import Path

from tfx import v1 as tfx

faces, output = (Path(each).absolute() for each in sys.argv[1:])
Split = tfx.proto.Input.Split
# TFX's own split is by record, and would put a person on both sides.
splits = [Split(name="train", pattern="*-convnet.tfrecord*"), Split(name="eval", pattern="*-test.tfrecord*")]
examples = tfx.components.ImportExampleGen(input_base=str(faces), input_config=tfx.proto.Input(splits=splits))
tfx.orchestration.LocalDagRunner().run(
    tfx.dsl.Pipeline(
        pipeline_name="faces",
        pipeline_root=str(output),
        components=[examples],
        metadata_connection_config=tfx.orchestration.metadata.sqlite_metadata_connection_config(
            str(output / "metadata.sqlite")
        ),
        # Beam's default runner would have to be downloaded.
        beam_pipeline_args=["--runner=FnApiRunner"],
    )
)
