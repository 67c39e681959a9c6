"""The choice of a policy source, and the sources that live outside the engine."""
