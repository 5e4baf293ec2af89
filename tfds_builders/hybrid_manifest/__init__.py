"""The photos that a manifest lists, as aligned faces and region pairs."""
