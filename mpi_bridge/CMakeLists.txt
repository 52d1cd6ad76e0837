if(LULL_FORTRAN)
  set(optional OPTIONAL_COMPONENTS Fortran)
endif()
find_package(MPI REQUIRED COMPONENTS C ${optional} GLOBAL)

# Builds the bridge for one MPI, which the target `mpi` stands for.
function(lull_add_mpi suffix mpi)
  add_library(lull_mpi${suffix} SHARED attach.cc finalize.cc)
  target_sources(lull_mpi${suffix} PUBLIC FILE_SET HEADERS BASE_DIRS include
    FILES include/lull/mpi.h include/lull/mpi.hpp)
  target_link_libraries(lull_mpi${suffix} PUBLIC lull ${mpi})
  target_compile_definitions(lull_mpi${suffix} PUBLIC OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  set_target_properties(lull_mpi${suffix} PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
endfunction()

lull_add_mpi("" MPI::MPI_C)
set_target_properties(lull_mpi PROPERTIES EXPORT_NAME mpi)
install(TARGETS lull_mpi EXPORT Lull FILE_SET HEADERS)

# Debian installs MPICH beside its default MPI.
pkg_check_modules(mpich QUIET mpich)
if(LULL_MPICH AND mpich_FOUND AND NOT MPI_C_LIBRARIES MATCHES mpich)
  add_library(lull_mpich INTERFACE)
  # Its pkg-config file also has Debian's own build flags, and libraries that only it needs.
  find_library(LULL_MPICH_LIBRARY mpich HINTS ${mpich_LIBRARY_DIRS} REQUIRED)
  target_include_directories(lull_mpich SYSTEM INTERFACE ${mpich_INCLUDE_DIRS})
  target_link_libraries(lull_mpich INTERFACE ${LULL_MPICH_LIBRARY})
  # GCC takes MPICH's MPI_STATUSES_IGNORE for an array that is too small.
  target_compile_options(lull_mpich INTERFACE $<$<COMPILE_LANG_AND_ID:C,GNU>:-Wno-stringop-overflow>)
  lull_add_mpi(_mpich lull_mpich)
  install(TARGETS lull_mpi_mpich FILE_SET HEADERS)
endif()

if(LULL_FORTRAN)
  # Static, and free of any MPI's modules, so that one build serves every MPI.
  set(sources ../client/fortran/lull_c.f90 ../client/fortran/lull_arguments.f90
    ../client/fortran/lull_api.f90 ../client/fortran/lull_strides.c lull.f90)
  set(modules ${CMAKE_CURRENT_BINARY_DIR}/modules)
  add_library(lull_fortran STATIC ${sources})
  set_target_properties(lull_fortran PROPERTIES Fortran_MODULE_DIRECTORY ${modules} EXPORT_NAME fortran)
  # gfortran 12 warns of its own unused code for the length of a bind(c) string.
  target_compile_options(lull_fortran PRIVATE
    $<$<COMPILE_LANG_AND_ID:Fortran,GNU>:-Wall -Wextra -Wno-uninitialized -Wno-maybe-uninitialized>)
  target_include_directories(lull_fortran INTERFACE
    $<BUILD_INTERFACE:${modules}> $<INSTALL_INTERFACE:include/lull/fortran>)
  find_path(LULL_FORTRAN_BINDING ISO_Fortran_binding.h REQUIRED
    HINTS ${CMAKE_Fortran_IMPLICIT_INCLUDE_DIRECTORIES} ${CMAKE_C_IMPLICIT_INCLUDE_DIRECTORIES})
  target_compile_options(lull_fortran PRIVATE $<$<COMPILE_LANGUAGE:C>:-idirafter${LULL_FORTRAN_BINDING}>)
  target_link_libraries(lull_fortran PRIVATE lull INTERFACE lull_mpi)
  install(TARGETS lull_fortran EXPORT Lull)
  install(FILES ${sources} ${modules}/lull.mod DESTINATION include/lull/fortran)
endif()
