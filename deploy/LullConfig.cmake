# find_package(Lull) gives Lull::lull and Lull::mpi. A project without C has only MPI's C++ target.
if(CMAKE_C_COMPILER_LOADED OR CMAKE_CXX_COMPILER_LOADED)
  find_package(MPI QUIET)
endif()
if(NOT TARGET MPI::MPI_C)
  add_library(MPI::MPI_C INTERFACE IMPORTED)
  target_link_libraries(MPI::MPI_C INTERFACE $<TARGET_NAME_IF_EXISTS:MPI::MPI_CXX>)
endif()
include(${CMAKE_CURRENT_LIST_DIR}/LullTargets.cmake)
