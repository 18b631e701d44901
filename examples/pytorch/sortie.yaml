# Data-parallel training with no launcher: each rank gets the variables that torch.distributed reads.
# PyTorch must be on the nodes' PATH; `setup` and `activate`, or `image`, can put it there.
name: pytorch
nodes: 2
ranks: 2 # per node. On GPUs: `gpus: 4` and `ranks: gpus`, with the nccl backend
time: 10m
run: python train.py
