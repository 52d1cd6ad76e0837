find_package(GTest CONFIG REQUIRED)
find_package(rapidcheck CONFIG REQUIRED)
# Debian's, which has grpcio and mpi4py, and not one that is earlier in PATH.
find_program(LULL_PYTHON python3 HINTS /usr/bin REQUIRED)

add_executable(core_test core/counters_test.cc core/name_map_test.cc core/property_test.cc)
target_link_libraries(core_test PRIVATE lull_core GTest::gtest_main rapidcheck)
add_test(NAME core COMMAND core_test --gtest_brief=1)

add_library(lull_simulation STATIC sim/actor.cc sim/daemon.cc sim/disk.cc sim/fiber.cc
  sim/history.cc sim/oracle.cc sim/program.cc sim/workload.cc sim/world.cc)
target_link_libraries(lull_simulation PUBLIC lull_broker lull_client)
add_executable(simulate sim/simulate.cc)
target_link_libraries(simulate PRIVATE lull_simulation CLI11::CLI11)
add_executable(scenario_test sim/scenario_test.cc)
target_link_libraries(scenario_test PRIVATE lull_simulation GTest::gtest_main)
target_compile_definitions(scenario_test PRIVATE TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
add_test(NAME sim.scenarios COMMAND scenario_test --gtest_brief=1)
add_test(NAME sim.short COMMAND simulate --count 1000)
if(NOT LULL_SANITIZE)
  add_test(NAME sim.long COMMAND simulate --seed 1001 --count 30000)
  set_tests_properties(sim.long PROPERTIES LABELS slow)
endif()

add_executable(journal_test journal/damage_test.cc journal/fragile_disk.cc
  journal/power_cut_test.cc)
target_link_libraries(journal_test PRIVATE lull_broker GTest::gtest_main)
add_test(NAME journal COMMAND journal_test --gtest_brief=1)

add_executable(client_test client/c_api_test.cc client/cpp_api_test.cc client/daemon.cc
  client/patterns_test.cc)
target_link_libraries(client_test PRIVATE lull GTest::gmock_main)
target_compile_definitions(client_test PRIVATE LULLD="$<TARGET_FILE:lulld>")
foreach(transport lane grpc)
  add_test(NAME client.${transport}
    COMMAND env LULL_TRANSPORT=${transport} $<TARGET_FILE:client_test> --gtest_brief=1)
endforeach()

add_test(NAME client.relayed COMMAND env RELAYED=1 $<TARGET_FILE:client_test> --gtest_brief=1)

# A daemon that is killed has no exit status in which to report a race, so it must stop at the first.
set(suppressions TSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/tsan.supp)
string(APPEND suppressions :ignore_noninstrumented_modules=1:halt_on_error=1)
set_tests_properties(client.lane client.grpc client.relayed PROPERTIES ENVIRONMENT ${suppressions})

if(LULL_SANITIZE MATCHES fuzzer)
  add_executable(request_fuzzer fuzz/request_fuzzer.cc)
  target_link_libraries(request_fuzzer PRIVATE lull_core -fsanitize=fuzzer)
  add_executable(lane_fuzzer fuzz/lane_fuzzer.cc)
  target_link_libraries(lane_fuzzer PRIVATE lull_wire -fsanitize=fuzzer)
  add_test(NAME fuzz.lanes COMMAND lane_fuzzer -seed=1 -runs=5000 -verbosity=0)
  add_test(NAME fuzz.seeds COMMAND ${LULL_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/fuzz/seeds.py corpus)
  add_test(NAME fuzz.requests COMMAND request_fuzzer -seed=1 -runs=8000 -verbosity=0 corpus)
  set_tests_properties(fuzz.requests PROPERTIES DEPENDS fuzz.seeds)
  set_tests_properties(core fuzz.seeds fuzz.requests PROPERTIES COST 1000)  # the longest go first
endif()

if(NOT LULL_MPI)
  return()
endif()

add_subdirectory(programs)
if(LULL_BENCHMARKS)
  add_subdirectory(bench)
endif()

file(GLOB system_tests CONFIGURE_DEPENDS system/test_*.py)
foreach(file IN LISTS system_tests)
  cmake_path(GET file STEM name)
  string(REPLACE test_ system. name ${name})
  set(transports lane grpc)
  if(name MATCHES "configure|damage|docs|drop_in|help|packages|processes|real_programs|systemd|versions")  # where lanes do not matter
    set(transports lane)
  endif()
  foreach(transport IN LISTS transports)
    add_test(NAME ${name}.${transport}
      COMMAND ${LULL_PYTHON} -B -m pytest -q -rs -p no:cacheprovider ${file})
    set_tests_properties(${name}.${transport} PROPERTIES TIMEOUT 1200
      ENVIRONMENT "LULL_BUILD=${PROJECT_BINARY_DIR};LULL_TRANSPORT=${transport}")
    if(transport STREQUAL grpc OR name MATCHES "configure|drop_in|packages|real_programs|systemd")
      set_tests_properties(${name}.${transport} PROPERTIES LABELS slow)
    endif()
  endforeach()
endforeach()

# These want the cores for their ranks or their compiler, and the first also watches /dev/shm.
set_tests_properties(system.drop_in.lane system.drop_in_stacks.lane system.packages.lane
  PROPERTIES RUN_SERIAL ON)

file(GLOB hosts_tests CONFIGURE_DEPENDS hosts/test_*.py system/test_examples.py)
foreach(file IN LISTS hosts_tests)
  cmake_path(GET file STEM name)
  string(REPLACE test_ hosts. name ${name})
  add_test(NAME ${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/hosts/pytest.sh ${LULL_PYTHON}
    -q -p no:cacheprovider ${file})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600 SKIP_RETURN_CODE 77 LABELS slow
    ENVIRONMENT LULL_BUILD=${PROJECT_BINARY_DIR})
endforeach()
