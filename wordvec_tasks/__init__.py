"""The stages of wordvec, its store and its releases."""

import os

# Prefect reads these when it is first imported, and every module of ours that imports it comes through here first.
os.environ.setdefault("DO_NOT_TRACK", "1")
os.environ.setdefault("PREFECT_SERVER_ANALYTICS_ENABLED", "false")
