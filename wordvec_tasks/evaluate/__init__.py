"""Scoring any word vectors on published word-pair and analogy files."""
