add_executable(member member.cc)
target_link_libraries(member PRIVATE lull)

# Each is built for both MPIs; the second as <name>_mpich.
function(lull_mpi_program source)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  add_executable(${name}_mpich ${source})
  target_compile_definitions(${name} PRIVATE OMPI_SKIP_MPICXX)
  target_compile_definitions(${name}_mpich PRIVATE MPICH_SKIP_MPICXX)
  target_link_libraries(${name} PRIVATE ${ARGN} MPI::MPI_C)
  list(TRANSFORM ARGN APPEND _mpich)
  target_link_libraries(${name}_mpich PRIVATE ${ARGN} lull_mpich)
endfunction()

lull_mpi_program(attach_cases.c lull_mpi)
lull_mpi_program(patterns.cc)
lull_mpi_program(plain_cases.c)
lull_mpi_program(waits.cc)
