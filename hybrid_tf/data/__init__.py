"""People, splits, pairs and the records that store them."""
