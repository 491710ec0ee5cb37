"""Ranks in Apptainer containers. The image has its own MPI libraries, an older glibc, and no Iolaus."""

import json
import shutil
from pathlib import Path

import pytest
from old_system import make_root
from support import PEERS, need, run

APPTAINER = f"env PATH=$PATH:{PEERS}/apptainer/bin apptainer --silent"
LIBRARIES = ["mpich5", "ompi5"]
JOB = "OMPI_MCA_btl=self,sm $L --oversubscribe"


@pytest.fixture(scope="module")
def container(tmp_path_factory):
    """The command that runs a program in the image, in a user namespace, as without root."""
    need((PEERS / "apptainer").is_dir(), "Apptainer is not installed; ./dev setup test installs it")
    work = tmp_path_factory.mktemp("image")
    root = make_root(work / "root", LIBRARIES)
    result = run(f"APPTAINER_CACHEDIR={work} {APPTAINER} build --mksquashfs-args '-noD -noF' {work}/image.sif {root}")
    assert result.status == 0, result
    yield lambda options="": f"{APPTAINER} exec --userns --no-home {options} {work}/image.sif"
    shutil.rmtree(work)


@pytest.mark.parametrize("library", LIBRARIES)
def test_ranks_form_one_job(container, library):
    result = run(f"{JOB} -n 4 {container()} /opt/{library} ring")
    assert (result.figure("size"), result.figure("sum"), result.figure("hosts"), result.err) == (4, 6, 1, ""), result


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_rank_sleeps_and_its_time_in_mpi_is_reported(container, library):
    result = run(f"{JOB} -n 2 --wait=sleep --stacks --report-json report {container()} /opt/{library} idle")
    assert result.figure("cpu_share") < 0.1 and result.err == "", result
    assert json.loads(Path("report").read_text())["ranks"][1]["mpi_seconds"] > 1


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_clean_environment_keeps_the_job_whole_and_says_what_it_loses(container, library):
    result = run(f"{JOB} -n 2 --wait=sleep --report {container('--cleanenv')} /opt/{library} ring")
    assert result.figure("size") == 2, result
    warning, report = result.err.split("mpiexec: report:")
    assert "--wait=sleep cannot take effect" in warning and "--cleanenv" in warning, result
    assert "Time in MPI is unknown" in report and "--cleanenv" in report, result


@pytest.mark.parametrize(
    ("variables", "arguments", "expected"),
    [
        ("", "/opt/bin/singularity exec image", "0"),
        ("MPIR_CVAR_CH4_CMA_ENABLE=1", "apptainer exec image", "1"),
        ("", "apptainer exec --sharens image", ""),
        ("", "case.sif singularity.in", ""),
    ],
)
def test_copies_between_ranks_are_turned_off_only_across_user_namespaces(variables, arguments, expected):
    result = run(f"{variables} $L -n 1 sh -c 'echo $MPIR_CVAR_CH4_CMA_ENABLE' {arguments}")
    assert result.out == f"{expected}\n", result
