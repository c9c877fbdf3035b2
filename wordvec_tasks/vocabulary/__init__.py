"""Word counts to ids."""
