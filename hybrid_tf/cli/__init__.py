"""The `hybrid-tf` command. Each command imports what it needs only once it runs."""
