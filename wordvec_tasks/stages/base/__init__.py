"""What every stage is built on: the build that it takes part in, and the engine that runs its tasks."""
