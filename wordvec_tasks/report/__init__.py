"""What a release looks like, and how it differs from another."""
