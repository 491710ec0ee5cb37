"""Rank 1 waits, in the way that the argument names, until rank 0 sees the end of its standard input."""

import os
import sys

from mpi4py import MPI

world = MPI.COMM_WORLD
world.Barrier()
if world.rank == 0:
    sys.stdin.read()
    world.send(42, dest=1)
else:
    print("pid", os.getpid(), flush=True)
    while sys.argv[1] == "iprobe" and not world.iprobe(source=0):
        pass
    request = world.irecv(source=0)
    done, value = False, None
    while sys.argv[1] == "test" and not done:
        done, value = request.test()
    print("value", value if done else request.wait())
