"""A short run of the fault campaign; see tests/faults."""

import sys

from support import PREFIX, TESTS, run


def test_every_fault_ends_the_job_cleanly():
    """24 trials are one for each fault."""
    result = run(f"'{sys.executable}' '{TESTS}/faults/campaign.py' '{PREFIX}' --trials 24 --jobs 300", limit=500)
    assert result.out.endswith("campaign: 324 passed, 0 failed\n"), result.out + result.err
