"""The pipeline. `graph.py` declares the stages, and each has a sub-package: its settings, algorithm and tasks."""
