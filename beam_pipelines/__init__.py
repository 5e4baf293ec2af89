"""Beam jobs that align photos, write region pairs and score pairs in bulk."""
