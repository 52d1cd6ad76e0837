foreach(name chaos_member member)
  add_executable(${name} ${name}.cc)
  target_link_libraries(${name} PRIVATE lull)
endforeach()

# Each is built for both MPIs; the second as <name>_mpich.
function(lull_mpi_program source)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_compile_definitions(${name} PRIVATE OMPI_SKIP_MPICXX)
  target_link_libraries(${name} PRIVATE ${ARGN} MPI::MPI_C)
  if(TARGET lull_mpich)
    add_executable(${name}_mpich ${source})
    target_compile_definitions(${name}_mpich PRIVATE MPICH_SKIP_MPICXX)
    list(TRANSFORM ARGN APPEND _mpich)
    target_link_libraries(${name}_mpich PRIVATE ${ARGN} lull_mpich)
  endif()
endfunction()

lull_mpi_program(attach_cases.c lull_mpi)
lull_mpi_program(far_waits.c)
lull_mpi_program(mortal_farm.c lull_mpi)
lull_mpi_program(patterns.cc)
lull_mpi_program(plain_cases.c)

# harness/stacks.py builds these for each MPI. This is for the compiler's warnings and clang-tidy.
add_library(for_each_stack OBJECT escapes.cc newer_calls.c polls.c waits.cc ../bench/long_waits.c)
target_compile_definitions(for_each_stack PRIVATE OMPI_SKIP_MPICXX)
target_link_libraries(for_each_stack PRIVATE MPI::MPI_C)
