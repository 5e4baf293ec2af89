"""Writes the graphs that the package holds. Run it after a change to a network's code or to a preset."""

from hybrid_tf.graph import GRAPHS_FILE, write_graphs
from hybrid_tf.presets.graphs import graphs_key
from hybrid_tf.presets.info import ModelInfo
from hybrid_tf.presets.names import PRESETS
from hybrid_tf.runtime import start_tensorflow


def main() -> None:
    start_tensorflow()
    from hybrid_tf.export.face_graphs import face_graphs
    from hybrid_tf.export.model_graphs import model_graphs
    from hybrid_tf.faces.networks import FACE_GRAPHS

    write_graphs(FACE_GRAPHS, face_graphs(), "faces")
    for folder in sorted(set(PRESETS.values())):
        architecture = ModelInfo.read(folder).architecture
        write_graphs(folder / GRAPHS_FILE, model_graphs(architecture), graphs_key(architecture))


if __name__ == "__main__":
    main()
