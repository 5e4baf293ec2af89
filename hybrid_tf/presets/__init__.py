"""A model as it is stored: its folder, its description and calibration, and fetching its weights."""
