"""iolaus why. Each use watches a job for some seconds."""

import json
import re

import pytest
from support import mpi_probe, on_cluster, read_until, run, start_piped


def start_endless(mode, library="mpich4", options=""):
    job = start_piped(f"exec $L --oversubscribe {options} -n 2 {mpi_probe(library, 'endless.c')} {mode}")
    read_until(job.stdout, "up", 2)
    return job


def why(job):
    result = run(f"$IOLAUS why --json {job.pid}")
    assert result.status == 0 and job.poll() is None, result
    return json.loads(result.out)


def blamed(document, kind):
    return [finding["ranks"] for finding in document["findings"] if finding["kind"] == kind]


@pytest.mark.parametrize(("library", "options"), [("mpich4", ""), ("ompi4", ""), ("mpich4", "--wait=sleep")])
def test_the_rank_that_the_others_wait_for_is_named(library, options):
    document = why(start_endless("uneven", library, options))
    assert blamed(document, "imbalance") == [[1]] and not blamed(document, "hang"), document
    assert document["ranks"][0]["mpi_seconds"] > document["ranks"][1]["mpi_seconds"]


def test_a_deadlock_is_explained_with_its_stacks():
    result = run(f"$IOLAUS why {start_endless('deadlock', 'ompi4').pid}")
    for pattern in ("looks hung.*deadlock", r"ranks 0-1 on \S+: in MPI_Recv", r"main \(endless.c:\d+\)"):
        assert re.search(pattern, result.out), result.out


def test_a_loop_of_tests_that_waits_for_an_idle_rank_is_a_hang():
    assert blamed(why(start_endless("missing")), "hang") == [[1]]


def test_one_call_made_again_and_again_is_no_hang():
    document = why(start_endless("barriers"))
    assert not blamed(document, "hang"), document


def test_a_serial_phase_is_no_hang_even_if_it_only_reads_mpis_clock():
    document = why(start_endless("serial"))
    assert not blamed(document, "hang") and blamed(document, "imbalance") == [[1]], document


def test_a_job_without_mpi_gets_the_other_findings_and_two_can_ask_at_once():
    job = start_piped("exec $L yes")
    read_until(job.stdout, "y")
    result = run(f"$IOLAUS why {job.pid} & $IOLAUS why {job.pid}; wait")
    assert result.out.count("for a slow reader") == 2 and "hung" not in result.out, result.out


def test_a_hang_across_hosts_is_seen_from_another_host():
    script = f"""exec 3< <($L -hosts node1,node2 {mpi_probe("mpich5", "endless.c")} deadlock); read -u 3; read -u 3
        $IOLAUS why --host node2"""
    assert "ranks 0-1 on node[1-2]: in MPI_Recv" in on_cluster("--nodes 2", script).out
