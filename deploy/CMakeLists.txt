function(lull_pkg_config name description requires cflags libs)
  configure_file(library.pc.in ${name}.pc @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name}.pc DESTINATION lib/pkgconfig)
endfunction()

lull_pkg_config(lull "Lull's client, without MPI; a program's own Protobuf must be the same as Lull's"
  "" "" -llull)
if(LULL_MPI)
  lull_pkg_config(lull-mpi "Lull for MPI programs; compile with mpicc or mpicxx" lull "" -llull_mpi)
  lull_pkg_config(lull-wait "Lull's drop-in, to link in place of lull exec" "" ""
    -Wl,--push-state,--no-as-needed,-llull_wait,--pop-state)
endif()
if(TARGET lull_mpich)
  lull_pkg_config(lull-mpi-mpich "As lull-mpi, for MPICH" lull "" -llull_mpi_mpich)
  lull_pkg_config(lull-wait-mpich "As lull-wait, for MPICH" "" ""
    -Wl,--push-state,--no-as-needed,-llull_wait_mpich,--pop-state)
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

install(FILES man/lull.1 DESTINATION share/man/man1)
install(FILES man/lulld.8 DESTINATION share/man/man8)
install(FILES lull.bash DESTINATION share/bash-completion/completions RENAME lull)
install(FILES ../README.md ../CHANGELOG.md slurm.sbatch DESTINATION share/doc/lull)
install(DIRECTORY ../docs ../examples DESTINATION share/doc/lull
  PATTERN CMakeLists.txt EXCLUDE PATTERN demo.sh EXCLUDE PATTERN __pycache__ EXCLUDE)
