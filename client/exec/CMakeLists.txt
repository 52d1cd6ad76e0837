# `lull exec`. Like the drop-in, it needs no library, so that the two can be built by themselves.
add_library(lull_exec STATIC elf_file.cc exec.cc find_program.cc)
target_include_directories(lull_exec PUBLIC .. PRIVATE ../include ../../proto ../../mpi_bridge/wait)
add_dependencies(lull_exec lull_wait)

if(LULL_DROP_IN_ONLY)
  add_executable(lull_command main.cc)
  target_compile_definitions(lull_command PRIVATE LULL_VERSION="${PROJECT_VERSION}")
  target_include_directories(lull_command PRIVATE ../include)
  target_link_libraries(lull_command PRIVATE lull_exec)
  # A compiler that was loaded as a module has a newer C++ library than the nodes.
  target_link_options(lull_command PRIVATE -static-libstdc++ -static-libgcc)
  set_target_properties(lull_command PROPERTIES
    OUTPUT_NAME lull RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  install(TARGETS lull_command)
endif()
