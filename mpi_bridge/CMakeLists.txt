find_package(MPI REQUIRED COMPONENTS C GLOBAL)

add_library(lull_mpi SHARED attach.cc finalize.cc)
target_sources(lull_mpi PUBLIC FILE_SET HEADERS BASE_DIRS include
  FILES include/lull/mpi.h include/lull/mpi.hpp)
target_link_libraries(lull_mpi PUBLIC lull MPI::MPI_C)
target_compile_definitions(lull_mpi PUBLIC OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
set_target_properties(lull_mpi PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0 EXPORT_NAME mpi)
install(TARGETS lull_mpi EXPORT Lull FILE_SET HEADERS)
