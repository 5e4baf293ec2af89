"""CelebA as aligned faces."""
