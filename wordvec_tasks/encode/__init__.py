"""Tokens to ids."""
