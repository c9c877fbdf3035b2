"""The Prefect server that records the runs: the configured one, or one of the workspace's own."""
