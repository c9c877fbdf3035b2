"""A workspace's deployment of the `refresh` flow, and the supervisor that starts its runs."""
