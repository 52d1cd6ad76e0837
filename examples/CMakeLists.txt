foreach(source ask.c failing_worker.c farm.c farm_classic.c groups.c knapsack.cc ready.c roll_call.c
    rounds.c server.cc window.cc)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE lull_mpi m)
endforeach()

if(TARGET lull_fortran AND TARGET MPI::MPI_Fortran)
  add_library(sweep_model STATIC sweep_model.f90)
  foreach(name sweep sweep_before)
    add_executable(${name} ${name}.f90)
    target_link_libraries(${name} PRIVATE lull_fortran sweep_model MPI::MPI_Fortran)
  endforeach()
endif()
