"""From photos to verdicts: a template once per face, and a comparison once per pair."""
