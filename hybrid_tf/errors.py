"""Faults in what a user gave us. Each message is one line that names the file and what to do."""


class HybridTFError(Exception):
    """Bad input of any kind. The command line prints it without a traceback and exits with 2."""


class PhotoError(HybridTFError):
    """A photo is missing, unreadable or unusable.

    Attributes:
        position: 0 or 1, for the first or the second photo of a pair. None for a photo on its own.
        name: The photo's path, where it has one.
    """

    position: int | None = None
    name: str | None = None


class NoFaceError(PhotoError):
    """A photo was read, and shows no face."""


class ModelError(HybridTFError):
    """A model folder is missing, damaged or from a newer release."""
