# The same training under torchrun: sortie run torchrun.yaml
name: torchrun
nodes: 2
ranks: 1 # one torchrun a node, which starts that node's processes
cpus: 2
run: >
  torchrun --nnodes "$SORTIE_NUM_NODES" --node-rank "$SORTIE_NODE_RANK" --nproc-per-node 2
  --master-addr "$MASTER_ADDR" --master-port "$MASTER_PORT" train.py
