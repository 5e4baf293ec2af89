"""LFW as aligned faces and region pairs. TFDS has its own dataset called `lfw`."""
