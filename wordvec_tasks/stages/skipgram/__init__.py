"""Ids to (centre, context) training pairs."""
