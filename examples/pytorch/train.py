"""Fits a line to exp(x). Each rank sees one stretch of the curve, so only together do they find the best line."""

import json
import os

import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel

dist.init_process_group("gloo")  # reads RANK, WORLD_SIZE, MASTER_ADDR and MASTER_PORT
rank, world = dist.get_rank(), dist.get_world_size()

x = torch.linspace(-1, 1, 240).unsqueeze(1).chunk(world)[rank]
y = x.exp()

line = torch.nn.Linear(1, 1)
model = DistributedDataParallel(line)
optimizer = torch.optim.SGD(model.parameters(), lr=0.5)

for _ in range(50):
    optimizer.zero_grad()
    loss = torch.nn.functional.mse_loss(model(x), y)
    loss.backward()  # averages the gradients of all ranks
    optimizer.step()
print(f"rank {rank} of {world}: loss {loss.item():.4f}")

if rank == 0:
    with open(os.environ.get("SORTIE_RESULT", "result.json"), "w") as file:  # for `sortie results`
        json.dump({"slope": line.weight.item(), "intercept": line.bias.item(), "world": world}, file)
dist.barrier()
dist.destroy_process_group()
