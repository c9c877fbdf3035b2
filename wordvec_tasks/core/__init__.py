"""What every other package may use: errors, URLs, text decoding, and the base types of settings and stages."""
