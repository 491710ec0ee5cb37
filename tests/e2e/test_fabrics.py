"""What MPI libraries need from their launcher on a host with a fabric card."""

import shlex
from pathlib import Path

import pytest
from support import build, mpi_probe, need, run


def pci_devices():
    """The class of each device, by its address."""
    return {path.parent.name: path.read_text() for path in Path("/sys/bus/pci/devices").glob("*/class")}


@pytest.mark.parametrize("library", ["mpich5", "mvapich"])
def test_a_library_finds_its_only_card_in_the_topology(library):
    need(pci_devices(), "this machine has no PCI device to stand in for a card")
    card = build("fabric_card.c", "fabric_card.so", "gcc -shared -fPIC")
    settings = f"CARD={max(pci_devices())} MPIR_CVAR_CH4_NETMOD=ofi FI_PROVIDER=tcp FI_TCP_IFACE=lo"
    assert run(f"{settings} $L -n 2 -genv LD_PRELOAD {card} {mpi_probe(library)} ring").figure("size") == 2


@pytest.mark.parametrize(("library", "asks"), [("mpich4", False), ("impi", False), ("mpich5", True), ("ompi4", True)])
def test_the_topology_is_loaded_early_only_for_a_library_that_asks(library, asks):
    *variables, program = shlex.split(mpi_probe(library))  # behind `env`, its libraries would not show
    result = run(f"{shlex.join(variables)} $L -v -n 2 {shlex.quote(program)} init")
    assert result.status == 0, result
    assert ("loading the topology" in result.err) == asks
    assert ("PMI_hwloc_xmlfile" in result.err or "connects with PMIx" in result.err) == asks
