"""python client.py HOST:PORT integrates 4 / (1 + x^2) from 0 to 1, which is pi, on a Dask cluster."""

import json
import socket
import sys

from distributed import Client

STEPS = 1_000_000
PARTS = 40


def integrate(part):
    area = sum(4 / (1 + ((step + 0.5) / STEPS) ** 2) for step in range(part, STEPS, PARTS)) / STEPS
    return area, socket.gethostname()


# Results travel through the scheduler, so its port is the only one that a laptop needs.
with Client(sys.argv[1], direct_to_workers=False) as client:
    client.wait_for_workers(2)
    areas, hosts = zip(*client.gather(client.map(integrate, range(PARTS))))
print(json.dumps({"pi": sum(areas), "hosts": sorted(set(hosts))}))
