"""Every word's exact nearest neighbours by cosine."""
