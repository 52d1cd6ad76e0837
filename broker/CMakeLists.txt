add_library(lull_core STATIC
  core/archive.cc core/checks.cc core/ending.cc core/invariants.cc core/job.cc core/job_pacing.cc
  core/job_recovery.cc core/job_waits.cc core/ledger.cc core/ledger_members.cc core/ledger_resume.cc
  core/ledger_snapshot.cc core/ledger_tasks.cc core/mailbox.cc core/report.cc
  core/retired_queues.cc core/rows.cc core/stored.cc core/timeline.cc core/values.cc)
target_include_directories(lull_core PUBLIC .)
target_link_libraries(lull_core PUBLIC lull_wire)

add_library(lull_broker STATIC
  acceptor.cc broker.cc broker_reports.cc daemon_environment.cc hosted_job.cc hosted_job_absence.cc
  hosted_job_members.cc inspectors.cc observers.cc peers.cc process.cc quota.cc reactor.cc survey.cc
  drop_in/belfry.cc drop_in/drop_in_job.cc drop_in/mapped_board.cc
  journal/extent_file.cc journal/journal.cc journal/journal_file.cc journal/shelf.cc
  journal/worker_thread.cc
  net/credentials.cc net/gate.cc net/tcp.cc net/trunk.cc net/uplink.cc
  span/far_members.cc span/relay.cc)
target_link_libraries(lull_broker PUBLIC lull_core OpenSSL::SSL SQLite::SQLite3 Threads::Threads)

add_executable(lulld available_memory.cc background.cc door.cc lanes.cc listener.cc main.cc options.cc
  systemd.cc rpc/attach.cc rpc/exchange.cc rpc/follow.cc rpc/queries.cc rpc/server.cc)
target_link_libraries(lulld PRIVATE lull_broker lull_services absl::synchronization CLI11::CLI11)
if(LULL_SYSTEMD)
  pkg_check_modules(systemd REQUIRED IMPORTED_TARGET libsystemd)
  target_link_libraries(lulld PRIVATE PkgConfig::systemd)
  target_compile_definitions(lulld PRIVATE LULL_SYSTEMD)
endif()
set_target_properties(lulld PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
install(TARGETS lulld)
