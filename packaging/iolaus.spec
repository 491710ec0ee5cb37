Name:           iolaus
Version:        0.3.0
Release:        1%{?dist}
Summary:        Process manager for MPI jobs
License:        BSD-3-Clause
Source0:        %{name}-%{version}.tar.gz
Prefix:         %{_prefix}
ExclusiveArch:  x86_64

BuildRequires:  cmake >= 3.21
BuildRequires:  gcc-c++ >= 11
BuildRequires:  libstdc++-static
BuildRequires:  ninja-build
BuildRequires:  cmake(CLI11)
BuildRequires:  cmake(fmt)
BuildRequires:  cmake(nlohmann_json)
BuildRequires:  cmake(spdlog)
BuildRequires:  pkgconfig(hwloc) >= 2.1
BuildRequires:  pkgconfig(libdw)
BuildRequires:  pkgconfig(libevent_core) >= 2.1
BuildRequires:  pkgconfig(libsodium)
BuildRequires:  pkgconfig(pmix) >= 4.2
# Loaded on first need, so rpmbuild does not find it.
Requires:       libhwloc.so.15()(64bit)
Recommends:     elfutils-libs
Recommends:     environment(modules)
Recommends:     openssh-clients

# What ranks preload is nobody else's to link.
%global __provides_exclude_from ^%{_prefix}/lib/iolaus/

%description
Iolaus starts and supervises parallel jobs, on one host or on many through
ssh, Slurm or PBS. Its mpiexec takes the options of MPICH's Hydra, and starts
programs built with MPICH, Open MPI, MVAPICH or Intel MPI.

The launcher is mpiexec.iolaus; after "module load iolaus" it is also mpiexec,
mpirun and mpiexec.hydra.

%prep
%setup -q

%build
%{?set_build_flags}
cmake -S . -B build/release -G Ninja -DCMAKE_INSTALL_PREFIX=%{_prefix} -DIOLAUS_PMIX=ON
cmake --build build/release %{?_smp_mflags}

%install
DESTDIR=%{buildroot} cmake --install build/release
packaging/yield-names %{buildroot}%{_prefix}

%files
%{_bindir}/*
%{_prefix}/lib/iolaus/
%{_datadir}/bash-completion/completions/*
%{_datadir}/modulefiles/iolaus/
%{_datadir}/zsh/site-functions/*
%{_mandir}/man1/*
%doc %{_datadir}/doc/iolaus/

%changelog
* Tue Dec 29 2026 The Iolaus contributors - 0.3.0-1
- Package of version 0.3.0.
