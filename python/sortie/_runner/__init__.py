"""The program that makes the calls on the cluster. Each run gets a copy, so it imports nothing else of sortie."""
