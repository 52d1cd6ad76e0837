function(lull_pkg_config name description requires cflags libs)
  configure_file(library.pc.in ${name}.pc @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name}.pc DESTINATION lib/pkgconfig)
endfunction()

# The linker would drop an MPI of which the program uses only functions that the drop-in has too.
lull_pkg_config(lull-wait "Lull's drop-in, to link in place of lull exec" "" ""
  -Wl,--no-as-needed,-llull_wait)
lull_pkg_config(lull-wait-mpich "Another name for lull-wait" lull-wait "" "")
install(FILES man/lull.1 DESTINATION share/man/man1)
if(LULL_DROP_IN_ONLY)
  install(FILES ../docs/drop-in.md DESTINATION share/doc/lull/docs)
  return()
endif()

lull_pkg_config(lull "Lull's client, without MPI; a program's own Protobuf must be the same as Lull's"
  "" "" -llull)
if(LULL_MPI)
  lull_pkg_config(lull-mpi "Lull for MPI programs; compile with mpicc or mpicxx" lull "" -llull_mpi)
endif()
if(TARGET lull_mpich)
  lull_pkg_config(lull-mpi-mpich "As lull-mpi, for MPICH" lull "" -llull_mpi_mpich)
endif()

if(TARGET lull_fortran)
  lull_pkg_config(lull-fortran "Lull's Fortran module; compile with mpifort" lull-mpi
    "-I\${includedir}/lull/fortran" -llull_fortran)
  if(TARGET lull_mpich)
    lull_pkg_config(lull-fortran-mpich "As lull-fortran, for MPICH" lull-mpi-mpich
      "-I\${includedir}/lull/fortran" -llull_fortran)
  endif()
endif()

include(CMakePackageConfigHelpers)
write_basic_package_version_file(LullConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES LullConfig.cmake ${CMAKE_CURRENT_BINARY_DIR}/LullConfigVersion.cmake
  DESTINATION lib/cmake/Lull)
install(EXPORT Lull NAMESPACE Lull:: FILE LullTargets.cmake DESTINATION lib/cmake/Lull)

if(LULL_SYSTEMD)
  configure_file(systemd/install.cmake.in install_units.cmake @ONLY)
  install(SCRIPT ${CMAKE_CURRENT_BINARY_DIR}/install_units.cmake)
endif()

install(FILES man/lulld.8 DESTINATION share/man/man8)
install(FILES lull.bash DESTINATION share/bash-completion/completions RENAME lull)
install(FILES ../README.md ../CHANGELOG.md slurm.sbatch DESTINATION share/doc/lull)
install(DIRECTORY ../docs ../examples DESTINATION share/doc/lull
  PATTERN CMakeLists.txt EXCLUDE PATTERN demo.sh EXCLUDE PATTERN __pycache__ EXCLUDE)
