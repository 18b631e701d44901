# Two groups of small servers, which controller.mts starts and drives from the laptop.
name: primes
time: 30m
ranks: 2 # servers per node, each with a port of its own
groups:
  finders: { nodes: 1, port: auto, run: python3 server.py }
  adders: { nodes: 1, port: auto, run: python3 server.py }
