"""From a photo to its aligned faces: reading, detection, alignment and quality."""
