from pathlib import Path

from spack.package import *
from spack_repo.builtin.build_systems.cmake import CMakePackage


class Iolaus(CMakePackage):
    """Starts and supervises MPI jobs, in place of MPICH's Hydra."""

    # The recipe builds the clone that holds it.
    git = Path(__file__).resolve().parents[5].as_uri()

    license("BSD-3-Clause")

    version("main", branch="main")

    variant("pmix", default=True, description="Start Open MPI programs")
    variant("shared_dependencies", default=False, description="Use shared libraries, at a cost in start-up")

    requires("platform=linux")
    conflicts("%gcc@:10", msg="Iolaus needs g++ 11 or later")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("cmake@3.21:", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("cli11@2.1:", type="build")
    depends_on("nlohmann-json", type="build")
    depends_on("elfutils")
    depends_on("fmt@9:")
    depends_on("hwloc@2.1:2")
    depends_on("libevent@2.1:")
    depends_on("libsodium")
    depends_on("pmix@4.2:", when="+pmix")
    depends_on("spdlog@1.10:")

    def cmake_args(self):
        return [
            self.define_from_variant("IOLAUS_PMIX", "pmix"),
            self.define_from_variant("IOLAUS_SHARED_DEPENDENCIES", "shared_dependencies"),
        ]
