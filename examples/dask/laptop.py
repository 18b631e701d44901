"""python laptop.py starts the Dask cluster of sortie.yaml, and uses it from this machine.

Dask suits many small calls that depend on each other: its workers pass results on, and no call waits for Slurm.
"""

from operator import add

from distributed import Client

import sortie

with (
    sortie.connect() as cluster,
    cluster.up() as nodes,
    nodes.forward(nodes.status().groups["scheduler"][0]) as tunnel,
    # Results travel through the scheduler, so its port is the only one that a laptop needs.
    Client(f"{tunnel.host}:{tunnel.port}", direct_to_workers=False) as client,
):
    level = client.map(lambda number: number**2, range(256))
    while len(level) > 1:
        level = client.map(add, level[::2], level[1::2])
    print(level[0].result())
