"""The Hydra launcher. python/hydra_plugins makes it known to Hydra."""
