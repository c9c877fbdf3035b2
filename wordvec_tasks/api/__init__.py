"""What users hold: `Release`, and the two ways to get one, `open_release` and `analyze`."""
