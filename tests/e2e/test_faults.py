"""A short run of the fault campaign; see tests/faults."""

import sys

from support import PREFIX, TESTS, run


def test_every_fault_ends_the_job_cleanly():
    """33 trials are one for each fault, and the first 10 of pools likewise."""
    sample = "--trials 33 --restarts 3 --pools 10 --jobs 300"
    result = run(f"'{sys.executable}' '{TESTS}/faults/campaign.py' '{PREFIX}' {sample}", limit=500)
    assert result.out.endswith("campaign: 346 passed, 0 failed\n"), result.out + result.err
    for feature in ("PMIx", "MPICH", "relayed stdin", "staging", "ranks that save"):
        assert f"| {feature} |" in result.out


def test_every_shortage_of_descriptors_is_named():
    for limit in range(5, 24):
        result = run(f"prlimit --nofile={limit} $L -n 2 true")
        assert result.status == 125 and "open files" in result.err, (limit, result)
