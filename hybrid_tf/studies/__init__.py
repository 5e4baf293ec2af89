"""The studies of the paper's section 4. Each module's `study` measures, and `findings` tabulates."""

NAMES = ("structures", "modes", "regions", "hidden-units", "classifiers", "heads", "filters")
