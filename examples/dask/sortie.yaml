# A Dask cluster in one Slurm job. Dask must be on the nodes' PATH.
#
# The client inside the job:   sortie run
# The client on the laptop:    sortie up dask                  prints `scheduler: HOST:PORT`
#                              sortie forward dask 8786:PORT   leave this running
#                              python client.py 127.0.0.1:8786
#                              sortie down dask
name: dask
time: 30m
groups:
  scheduler: # first, since `forward` leads to the first node
    port: auto
    run: dask scheduler --host "$SORTIE_BIND" --port "$SORTIE_PORT" --no-dashboard --dashboard-address :0
  workers:
    nodes: 2
    port: auto
    run: dask worker "$SORTIE_GROUP_SCHEDULER" --worker-port "$SORTIE_PORT" --nthreads 1 --no-nanny --no-dashboard
run: python client.py "$SORTIE_GROUP_SCHEDULER"
