# Files of the project that were edited on the cluster.
