"""Generates command lines, with their variables and files, as users of Open MPI and Intel MPI write them."""

import random
import shlex
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

HOSTS = ["node1", "node2", "head"]
PROGRAM = "./show"


@dataclass(frozen=True)
class Topology:
    description: str  # for HWLOC_SYNTHETIC; empty for this machine's own
    cores: int
    cpus: int


SYNTHETIC = [
    Topology("pack:1 numa:1 l3:1 l2:4 l1d:1 core:1 pu:2(indexes=2*4:1*2)", 4, 8),
    Topology("pack:2 numa:1 l3:1 l2:4 l1d:1 core:1 pu:1", 8, 8),
    Topology("pack:2 numa:2 l3:1 l2:2 l1d:1 core:1 pu:2(indexes=2*8:1*2)", 8, 16),
    Topology("pack:2 numa:1 l3:2 l2:3 l1d:1 core:1 pu:1", 12, 12),
]


@dataclass
class Line:
    dialect: str
    topology: Topology
    words: list[str] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)


class Generator:
    def __init__(self, dialect: str, seed: int, real: Topology) -> None:
        self.random = random.Random(f"{dialect} {seed}")
        self.line = Line(dialect, self.pick(real, *SYNTHETIC))
        self.cores = self.line.topology.cores
        self.hosts = self.random.sample(HOSTS, self.pick(1, 2, 2, 3))
        self.options_of_each_block: list[str] = []

    def pick(self, *choices: Any) -> Any:
        return self.random.choice(choices)

    def chance(self, share: float) -> bool:
        return self.random.random() < share

    def add(self, *words: object) -> None:
        self.line.words += map(str, words)

    def host_file(self, form: str) -> str:
        """`form` has a {} for the host and perhaps one for its slots, or is `repeated`."""
        counts = {host: self.random.randint(1, min(self.cores, 4)) for host in self.hosts}
        lines = [f"{host}\n" * n if form == "repeated" else form.format(host, n) + "\n" for host, n in counts.items()]
        self.line.files["hosts"] = "".join(lines)
        return "hosts"

    def add_programs(self, most_ranks: int) -> None:
        blocks = self.pick(1, 1, 1, 1, 1, 2)
        for block in range(blocks):
            if block > 0:
                self.add(":", *self.options_of_each_block)
            if blocks > 1 or self.chance(0.75):
                self.add(self.pick("-n", "-np"), self.random.randint(1, max(1, most_ranks // blocks)))
            self.add(PROGRAM, block)


class OpenMpiGenerator(Generator):
    def generate(self) -> Line:
        slots = self.add_hosts()
        self.add_mapping()
        if self.chance(0.4):
            policy = self.pick("none", "none", "core", "core", "socket", "numa", "hwthread", "L3cache")
            self.option_or_parameter("--bind-to", "hwloc_base_binding_policy", policy)
        if self.chance(0.15):
            self.add("--rank-by", self.pick("slot", "node", "core", "socket"))
        if self.chance(0.1):
            self.add("--use-hwthread-cpus")
        if oversubscribes := self.chance(0.2):
            self.add("--oversubscribe")
        self.add_variables()
        self.add_programs(min(slots + (3 if oversubscribes else 0), 12))
        return self.line

    def option_or_parameter(self, option: str, parameter: str, value: str) -> None:
        if self.chance(0.8):
            self.add(option, value)
        elif self.chance(0.5):
            self.add("--mca", parameter, value)
        else:
            self.line.variables[f"OMPI_MCA_{parameter}"] = value

    def add_hosts(self) -> int:
        """Returns a number of ranks that is likely to fit."""
        form = self.pick("", "", "list", "counted list", "{}", "{} slots={}", "{} slots={}", "repeated")
        if not form:
            return int(self.cores)
        if form == "list":
            self.add("-H", ",".join(self.hosts + self.hosts[: self.pick(0, 1)]))
            return len(self.hosts)
        if form == "counted list":
            each = self.random.randint(1, self.cores)
            self.add("--host", ",".join(f"{host}:{each}" for host in self.hosts))
            return each * len(self.hosts)
        self.option_or_parameter("--hostfile", "orte_default_hostfile", self.host_file(form))
        return len(self.hosts) * (self.cores if form == "{}" else 2)

    def add_mapping(self) -> None:
        kind = self.pick("", "", "policy", "policy", "ppr", "per node")
        if kind == "per node":
            self.add(self.pick("-N", "--npernode", "--npersocket"), self.pick(1, 2))
        elif kind:
            policy = self.pick("slot", "node", "socket", "numa", "core", "l3cache", "hwthread", "socket:span")
            if kind == "ppr":
                policy = f"ppr:{self.pick(1, 2)}:{self.pick('node', 'socket', 'numa')}"
            if self.chance(0.3) and policy not in ("core", "hwthread", "socket:span"):
                policy += f":PE={self.pick(1, 2, 2, 3)}"
            self.option_or_parameter("--map-by", "rmaps_base_mapping_policy", policy)

    def add_variables(self) -> None:
        self.line.variables["A"] = "1"
        words = self.pick([], [], ["-x", "A"], ["-x", "B=2"], ["--mca", "mca_base_env_list", "A;B=3"])
        self.add(*words)
        if "-x" in words:  # Open MPI 4 and 5 disagree on whether it reaches later blocks.
            self.options_of_each_block = words
        if self.chance(0.1):
            self.add("--wdir", ".")


class IntelGenerator(Generator):
    def generate(self) -> Line:
        option = self.add_hosts()
        # Intel MPI counts this machine's cores for its default slots, whatever hwloc says.
        needs_slots = bool(self.line.topology.description) and option != "-machinefile"
        if needs_slots or self.chance(0.4):
            each = self.random.randint(1, min(self.cores, 6))
            if self.chance(0.75):
                self.add(self.pick("-ppn", "-perhost", "-grr"), each)
            else:
                self.set("I_MPI_PERHOST", each)
        elif self.chance(0.1):
            self.add("-rr")
        self.add_pinning()
        self.line.variables["A"] = "1"
        self.add(*self.pick([], [], ["-genv", "B", "2"], ["-genv", "A=3"], ["-env", "B", "4"]))
        self.add_programs(min(self.cores * len(self.hosts), 12))
        return self.line

    def set(self, name: str, value: object) -> None:
        if self.chance(0.4):
            self.add("-genv", name, value)
        else:
            self.line.variables[name] = str(value)

    def add_hosts(self) -> str:
        option: str = self.pick("", "", "-hosts", "-f", "-hostfile", "-machinefile", "I_MPI_HYDRA_HOST_FILE")
        if not option:
            self.hosts = ["head"]
        elif option == "-hosts":
            self.add(option, ",".join(self.hosts))
        elif option.startswith("-"):
            self.add(option, self.host_file(self.pick("{}", "{}:{}", "repeated")))
        else:
            self.set(option, self.host_file("{}"))
        return option

    def add_pinning(self) -> None:
        kind = self.pick("", "", "", "off", "domain", "domain", "domain", "omp", "list")
        if kind == "off":
            self.set("I_MPI_PIN", self.pick("0", "off", "disable"))
        elif kind == "domain":
            self.set("I_MPI_PIN_DOMAIN", self.pick("auto", "core", "socket", "numa", "node", "cache3", 1, 2, 4))
        elif kind == "omp":
            self.set("I_MPI_PIN_DOMAIN", self.pick("omp", "omp", "omp:compact"))
            self.set("OMP_NUM_THREADS", self.pick(1, 2, 4))
        elif kind == "list":
            cpus = sorted(self.random.sample(range(self.cores), self.random.randint(1, self.cores)))
            self.set("I_MPI_PIN_PROCESSOR_LIST", self.pick(",".join(map(str, cpus)), "allcores"))
        if kind in ("", "domain") and self.chance(0.25):
            self.set("I_MPI_PIN_ORDER", self.pick("compact", "scatter", "spread", "bunch"))
        if kind == "" and self.chance(0.15):
            self.set(*self.pick(("I_MPI_PIN_CELL", "core"), ("I_MPI_PIN_PROCESSOR_EXCLUDE_LIST", "0")))


def generate(dialect: str, seed: int, real: Topology) -> Line:
    if dialect == "openmpi":
        return OpenMpiGenerator(dialect, seed, real).generate()
    return IntelGenerator(dialect, seed, real).generate()


FILES_OF_JOB_SCRIPTS = {
    "bare": "node1\nnode2\n",
    "slots": "node1 slots=4\nnode2 slots=4\n",
    "repeated": "node1\n" * 4 + "node2\n" * 4,
    "ranks": "rank 0=node2 slot=1:0-1\nrank 1=node1 slot=0:*\nrank 2=node1 slot=5\n",
    "apps": f"-np 1 -host node1 {PROGRAM} 0\n-np 2 -host node2:2 -x B=1 {PROGRAM} 1\n",
    "config": f'-genv B "1 2"\n-host node1 -n 1 {PROGRAM} 0\n-host node2 -n 2 {PROGRAM} 1\n',
}


def job_script_lines(dialect: str) -> list[Line]:
    lines = []
    for text in Path(__file__).with_name("job_scripts.txt").read_text().splitlines():
        if not text.startswith(f"{dialect} "):
            continue
        words = [PROGRAM if word == "@" else word for word in shlex.split(text)[1:]]
        variables = {"A": "1"}
        while not words[0].startswith("-") and "=" in words[0]:
            name, value = words.pop(0).split("=", 1)
            variables[name] = value
        lines.append(Line(dialect, SYNTHETIC[2], words, variables, FILES_OF_JOB_SCRIPTS))
    return lines
