"""Scoring lists of pairs, and measuring a model on labelled ones."""
