"""Settings as the parameter of a flow: how Prefect stores them, shows them in a form, and hands them to a worker."""
