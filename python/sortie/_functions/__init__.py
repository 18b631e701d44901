"""Python functions as runs: the client's side. `sortie._runner` is the cluster's."""
