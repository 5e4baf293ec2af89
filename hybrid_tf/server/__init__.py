"""The HTTP routes and the page of `hybrid-tf serve`."""
