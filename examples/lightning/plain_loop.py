"""Usage: torchrun --nproc-per-node RANKS plain_loop.py. On 1, 2 or 4 ranks it prints the same weights."""

import torch
from task import fingerprint, make_loader, make_network
from torch.nn.functional import mse_loss

from lockstep.torch import Parallel

torch.set_num_threads(1)  # torch's own sums change with its threads
network, loader = make_network(), make_loader(1000, shuffle=True)
optimizer = torch.optim.AdamW(network.parameters(), lr=0.01)

with Parallel(network, optimizer, strategy="sharded", micro_batches_per_step=4) as parallel:
    for epoch in range(3):
        for inputs, targets in parallel.micro_batches(loader, epoch):
            parallel.backward(mse_loss(network(inputs), targets))
            if parallel.ends_step:
                parallel.clip_grad_norm(1.0)
                optimizer.step()
                optimizer.zero_grad()

if parallel.rank == 0:
    print(f"weights {fingerprint(network)}")
