"""The Prefect flows of wordvec. `__init__.pyi` lists the names, each imported when it is first used."""

import lazy_loader

import wordvec_tasks  # noqa: F401  It turns Prefect's telemetry off.

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
