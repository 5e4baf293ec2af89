"""One folder per person, as aligned faces and region pairs."""
