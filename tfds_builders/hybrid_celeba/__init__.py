"""CelebA as aligned faces and region pairs."""
