"""Fits y = 3x with DistributedDataParallel. In the first attempt, rank 1 is killed after a checkpoint."""

import os
import signal

import torch

torch.distributed.init_process_group("gloo")
rank = torch.distributed.get_rank()
layer = torch.nn.Linear(1, 1, bias=False)
first_step = 0
if os.path.exists("checkpoint"):
    first_step, state = torch.load("checkpoint")
    layer.load_state_dict(state)
if rank == 0:
    print("from step", first_step, flush=True)

model = torch.nn.parallel.DistributedDataParallel(layer)
optimizer = torch.optim.SGD(model.parameters(), lr=0.05)
inputs = torch.tensor([[rank + 1.0]])
for step in range(first_step, 60):
    if step == 20 and os.environ["TORCHELASTIC_RESTART_COUNT"] == "0":
        if rank == 0:
            torch.save((step, layer.state_dict()), "checkpoint")
        torch.distributed.barrier()
        if rank == 1:
            os.kill(os.getpid(), signal.SIGKILL)
    optimizer.zero_grad()
    ((model(inputs) - 3 * inputs) ** 2).sum().backward()
    optimizer.step()
if rank == 0:
    print(f"weight {layer.weight.item():.2f}")
