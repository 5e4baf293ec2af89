"""A folder a person, as aligned faces."""
