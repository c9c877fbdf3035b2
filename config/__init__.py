"""Presets, and the settings of the Compose stack."""
