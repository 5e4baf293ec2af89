"""Networks from one face to an embedding."""
