"""The content-addressed store, which is the pipeline's only cache."""
