"""The stages of wordvec as plain functions, and `open_release` to read what they made.

`__init__.pyi` lists the names. Each is imported when it is first used,
so that a query loads neither Prefect nor Numba.
"""

import os

import lazy_loader

# Prefect reads these when it is first imported, and every module of ours that imports it comes through here first.
os.environ.setdefault("DO_NOT_TRACK", "1")
os.environ.setdefault("PREFECT_SERVER_ANALYTICS_ENABLED", "false")

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
