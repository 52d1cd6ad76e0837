// A launch across nodes without MPI, so that tests can start and kill each rank as they please.
// The invitation travels in a file.
#pragma once

#include <lull/bridge.h>

#include <filesystem>
#include <fstream>
#include <lull/lull.hpp>

inline lull::Client Owning(lull_code code, lull_client* client) {
  if (code != LULL_OK) throw lull::Error(code, lull_error());
  return lull::Client(client);
}

inline lull::Client Launch(const char* job, int ranks, const std::string& invitation_file) {
  lull_invitation invitation{};
  lull_client* client = nullptr;
  const lull_code code = lull_bridge_launch(job, ranks, /*spans_nodes=*/1, &invitation, &client);
  if (code == LULL_OK) {
    std::ofstream(invitation_file + "~").write(invitation.bytes, invitation.size);
    std::filesystem::rename(invitation_file + "~", invitation_file);
  }
  return Owning(code, client);
}

inline lull::Client Join(const char* invitation_file, int rank) {
  lull_invitation invitation{};
  invitation.size =
      std::ifstream(invitation_file).read(invitation.bytes, sizeof invitation.bytes).gcount();
  lull_client* client = nullptr;
  const lull_code code = lull_bridge_join(&invitation, rank, &client);
  return Owning(code, client);
}
