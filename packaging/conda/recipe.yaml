# For rattler-build. It builds the clone that holds it; see docs/installing.md.
context:
  # A directory with OpenPMIx's headers, for a mirror of conda-forge that lacks libpmix-devel.
  pmix_headers: ${{ env.get("IOLAUS_PMIX_HEADERS", default="") }}

package:
  name: iolaus
  version: 0.3.0

source:
  path: ../..

build:
  number: 0
  skip: not (linux and x86_64)
  script:
    - >-
      cmake -S . -B build/conda -G Ninja $CMAKE_ARGS -DCMAKE_INSTALL_PREFIX="$PREFIX" -DIOLAUS_PMIX=ON
      -DIOLAUS_SHARED_DEPENDENCIES=ON ${{ "-DIOLAUS_PMIX_HEADERS=" ~ pmix_headers if pmix_headers }}
    - cmake --build build/conda --parallel "$CPU_COUNT"
    - cmake --install build/conda --strip
    # mpich and openmpi own the name mpiexec in an environment.
    - packaging/yield-names "$PREFIX"

requirements:
  build:
    - ${{ compiler("c") }}
    - ${{ compiler("cxx") }}
    - sysroot_${{ target_platform }} 2.28.*
    - cmake >=3.21
    - ninja
    - pkg-config
  host:
    - cli11
    - elfutils
    - fmt
    - libevent
    - libhwloc
    - libpmix 5.*
    - if: not pmix_headers
      then: libpmix-devel
    - libsodium
    - nlohmann_json
    - spdlog >=1.12  # Older builds bring a copy of fmt, which clashes with ours.
    # hwloc's file for pkg-config names these.
    - liblzma-devel
    - libxml2-devel
    - zlib
  ignore_run_exports:
    from_package: [liblzma-devel, libxml2-devel, zlib]

tests:
  - script:
      - mpiexec.iolaus -n 2 --oversubscribe -bind-to hwthread --wait=sleep cat /proc/self/maps | grep iolaus-wait
      - iolaus --version

about:
  summary: Process manager for MPI jobs
  license: BSD-3-Clause
  license_file: LICENSE
