"""The `hybrid-tf` command. Commands import TensorFlow only once they run, so `--help` is quick."""
