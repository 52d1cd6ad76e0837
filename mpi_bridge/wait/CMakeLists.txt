# The drop-in. It needs nothing of any MPI to build, and goes into any program, so it brings no
# library with it and shows no symbol but those that it wraps.
add_library(lull_wait SHARED process.cc
  mpi/abi.cc mpi/library.cc mpi/loaded_object.cc
  node/comm_peers.cc node/daemon.cc node/node.cc node/transfers.cc
  sleep/collective_wait.cc sleep/fabric_hook.cc sleep/polling.cc sleep/progress_hooks.cc
  sleep/spin_budget.cc sleep/waiter.cc
  wrappers/collectives.cc wrappers/files.cc wrappers/lifetime.cc wrappers/point_to_point.cc
  wrappers/requests.cc wrappers/spawning.cc wrappers/windows.cc)
target_include_directories(lull_wait PRIVATE . ../../proto ../../client/include)
# An exception from the program's error handler passes through our frames as a longjmp would.
target_compile_options(lull_wait PRIVATE -fno-exceptions -ftls-model=initial-exec -fno-plt)
target_link_libraries(lull_wait PRIVATE ${CMAKE_DL_LIBS} Threads::Threads)
target_link_options(lull_wait
  PRIVATE -static-libstdc++ -static-libgcc LINKER:--gc-sections LINKER:-Bsymbolic-functions
    LINKER:-z,nodelete LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
  INTERFACE LINKER:--no-as-needed)
set_target_properties(lull_wait PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0 EXPORT_NAME wait
  INTERPROCEDURAL_OPTIMIZATION_RELEASE ON)
install(TARGETS lull_wait EXPORT Lull)

# The name under which 0.1.0 linked it into programs of MPICH.
file(CREATE_LINK liblull_wait.so.0 ${CMAKE_CURRENT_BINARY_DIR}/liblull_wait_mpich.so.0 SYMBOLIC)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/liblull_wait_mpich.so.0 DESTINATION lib)
