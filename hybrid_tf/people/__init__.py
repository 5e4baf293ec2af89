"""People's folders, manifests and pair lists, and seeded draws from them."""
