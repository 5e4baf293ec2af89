"""Beam transforms that turn photos into aligned faces and region pairs."""
