"""Enrolled people: their file, enrolling and identifying."""
