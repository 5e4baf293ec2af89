"""Folders of unlabelled photos, over one cache of their faces."""
