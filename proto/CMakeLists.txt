set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})

# Compiles each <name>.proto into `target`: its messages, or with GRPC its services.
function(lull_generate target)
  cmake_parse_arguments(PARSE_ARGV 1 arg GRPC "" "")
  set(suffix pb)
  set(how --cpp_out=${generated})
  if(arg_GRPC)
    set(suffix grpc.pb)
    set(how --grpc_out=${generated} --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>)
  endif()
  foreach(name IN LISTS arg_UNPARSED_ARGUMENTS)
    set(stem ${generated}/${name}.${suffix})
    add_custom_command(OUTPUT ${stem}.cc ${stem}.h DEPENDS ${name}.proto
      COMMAND protobuf::protoc -I${CMAKE_CURRENT_SOURCE_DIR} ${how} ${name}.proto)
    target_sources(${target} PRIVATE ${stem}.cc)
    set_source_files_properties(${stem}.cc PROPERTIES COMPILE_OPTIONS -w)
  endforeach()
endfunction()

add_library(lull_wire STATIC wire/fault.cc wire/lane.cc wire/name_map.cc wire/protocol.cc
  wire/rules.cc wire/text.cc wire/unix_socket.cc)
lull_generate(lull_wire lull/v1/invitation lull/v1/journal lull/v1/member lull/v1/status
  lull/v1/trunk)
target_include_directories(lull_wire PUBLIC .)
target_include_directories(lull_wire SYSTEM PUBLIC ${generated})
target_compile_definitions(lull_wire PUBLIC LULL_VERSION="${PROJECT_VERSION}")
target_link_libraries(lull_wire PUBLIC protobuf::libprotobuf fmt::fmt absl::btree
  absl::flat_hash_map absl::flat_hash_set absl::node_hash_map absl::strings absl::time
  PkgConfig::xxhash)

add_library(lull_services STATIC)
lull_generate(lull_services lull/v1/broker lull/v1/output grpc/health/v1/health)
lull_generate(lull_services GRPC lull/v1/broker grpc/health/v1/health)
target_link_libraries(lull_services PUBLIC lull_wire gRPC::grpc++)

# This halves the time of the tests' builds with sanitizers. clang-tidy, which reads the usual
# build, could not use GCC's precompiled headers.
if(LULL_SANITIZE)
  target_precompile_headers(lull_wire PUBLIC <absl/container/btree_map.h>
    <absl/container/flat_hash_map.h> <absl/container/node_hash_map.h> <filesystem> <fmt/format.h>
    <google/protobuf/generated_message_reflection.h> <google/protobuf/message.h>)
  target_precompile_headers(lull_services PUBLIC <grpcpp/grpcpp.h>)
endif()

install(FILES lull/v1/broker.proto lull/v1/journal.proto lull/v1/member.proto lull/v1/output.proto
  lull/v1/status.proto DESTINATION share/lull/proto/lull/v1)
