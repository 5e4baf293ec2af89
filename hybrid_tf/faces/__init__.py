"""From a photo to its 60 regions: reading, detection, alignment and cropping."""
