"""A short run of the fault campaign; see tests/faults."""

import sys

from support import PREFIX, TESTS, run


def test_every_fault_ends_the_job_cleanly():
    result = run(f"'{sys.executable}' '{TESTS}/faults/campaign.py' '{PREFIX}' --trials 26 --jobs 300", limit=500)
    assert result.out == "campaign: 326 passed, 0 failed\n", result
