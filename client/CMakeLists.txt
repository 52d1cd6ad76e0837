# What the library and the command share.
add_library(lull_client STATIC
  accounts.cc client.cc environment.cc fork.cc joiner.cc keeper.cc lane_end.cc locate.cc
  private_broker.cc resend_log.cc session.cc socket_connection.cc socket_transport.cc stream.cc
  subprocess.cc watcher.cc)
target_include_directories(lull_client PUBLIC . include)
target_link_libraries(lull_client PUBLIC lull_wire gRPC::grpc++ Threads::Threads ${CMAKE_DL_LIBS})

add_library(lull SHARED api_membership.cc api_tasks.cc api_unsized.cc at_exit.cc boundary.cc)
target_sources(lull PUBLIC FILE_SET HEADERS BASE_DIRS include
  FILES include/lull/bridge.h include/lull/lull.h include/lull/lull.hpp
  include/lull/payload.hpp include/lull/task.hpp)
target_link_libraries(lull PRIVATE lull_client)
# gRPC's threads outlive every client, so the library must not be unloaded under them.
target_link_options(lull PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,nodelete)
set_target_properties(lull PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
add_dependencies(lull lulld)

add_executable(lull_command
  cli/admin.cc cli/commands.cc cli/counts.cc cli/dashboard.cc
  cli/inspector.cc cli/json.cc cli/main.cc cli/print_status.cc cli/progress.cc cli/prometheus.cc
  cli/results.cc cli/status_feed.cc cli/submit.cc cli/task_file.cc cli/task_process.cc cli/top.cc
  cli/process_table.cc cli/supervisor.cc cli/supervisor_process.cc cli/supervisor_socket.cc
  cli/trace.cc cli/wait.cc cli/work.cc)
target_link_libraries(lull_command PRIVATE lull_client lull_exec lull_services CLI11::CLI11 Iconv::Iconv)
set_target_properties(lull_command PROPERTIES
  OUTPUT_NAME lull RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

install(TARGETS lull EXPORT Lull FILE_SET HEADERS)
install(TARGETS lull_command)
