"""What a job that is killed whole leaves in /dev/shm, and its removal by the next job."""

import os
import shlex

import pytest
from support import mpi_probe, need, run

# `start COMMAND` runs a job in a PID namespace of its own, so that `kill_job` kills all its processes at once.
PRELUDE = """
mount -t tmpfs tmpfs /dev/shm
start() { unshare --pid --fork --kill-child --mount-proc $L --oversubscribe "$@" >/dev/null & job=$!; }
await() { until compgen -G "$1" >/dev/null; do sleep .02; done; }
kill_job() { kill -9 $(cat /proc/$job/task/$job/children); wait $job; }
count() { ls /dev/shm | wc -l; }
"""


def with_own_shm(script):
    need(os.geteuid() == 0, "a private /dev/shm needs root")
    return run(f"unshare --mount --propagation private bash -c {shlex.quote(PRELUDE + script)}").out.split()


@pytest.mark.parametrize(
    ("library", "segment", "entries"), [("ompi4", "*/vader_segment*.1", "1"), ("mpich5", "mpich_shm_*", "2")]
)
def test_the_next_job_removes_a_dead_jobs_files_but_not_a_live_ones(library, segment, entries):
    script = f"""
        start -n 2 {mpi_probe(library)} hang; await '/dev/shm/{segment}'
        $L true; count; kill_job; count; $L true; count"""
    assert with_own_shm(script) == [entries, entries, "0"]


def test_mpiexec_removes_mpichs_segments_when_its_proxy_is_killed():
    script = f"""
        $L --oversubscribe -n 2 {mpi_probe("mpich5")} hang >/dev/null & job=$!; await '/dev/shm/mpich_shm_*'
        kill_job; count"""
    assert with_own_shm(script) == ["0"]


def test_only_unused_segments_from_the_jobs_time_go_with_it():
    script = f"""
        start {mpi_probe("ompi4")} hang; await '/dev/shm/*/owner-v1'; cd /dev/shm
        for name in mpich_shar_tmp{{Left,Open,Older,Foreign}} users_data; do echo data >$name; done
        touch -d yesterday mpich_shar_tmpOlder; chown 65534 mpich_shar_tmpForeign; exec 7<mpich_shar_tmpOpen
        kill_job; $L true; ls"""
    assert with_own_shm(script) == ["mpich_shar_tmpForeign", "mpich_shar_tmpOlder", "mpich_shar_tmpOpen", "users_data"]


def test_links_and_directories_of_unknown_owners_stay():
    script = """
        mkdir precious; touch precious/owner-v1; ln -s $PWD/precious /dev/shm/iolaus.link; cd /dev/shm
        mkdir iolaus.{dead,foreign,starting}; touch iolaus.{dead,foreign}/owner-v1; chown -R 65534 iolaus.foreign
        ln -s $OLDPWD/precious iolaus.dead/link
        $L true; ls; ls iolaus.link/"""
    assert with_own_shm(script) == ["iolaus.foreign", "iolaus.link", "iolaus.starting", "owner-v1"]
