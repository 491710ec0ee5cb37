iolaus_library(launcher iolaus_iofwd iolaus_pmi iolaus_tree CLI11::CLI11 nlohmann_json::nlohmann_json Iconv::Iconv)

iolaus_program(mpiexec.iolaus SOURCES main.cpp USES iolaus_launcher)
iolaus_order_for_startup(mpiexec.iolaus)
# Debuggers look these up, also in a stripped program.
target_link_options(mpiexec.iolaus PRIVATE LINKER:--export-dynamic-symbol=MPIR_*)
iolaus_program_link(mpiexec.iolaus mpiexec)
iolaus_program_link(mpiexec.iolaus mpirun)
iolaus_program_link(mpiexec.iolaus mpiexec.hydra)
set_source_files_properties(compat/mpir.cpp PROPERTIES COMPILE_OPTIONS -g2 SKIP_UNITY_BUILD_INCLUSION ON)
