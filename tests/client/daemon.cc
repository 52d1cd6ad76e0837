#include "daemon.h"

#include <lull/bridge.h>
#include <spawn.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

void WithDaemon::SetUp() {
  std::string pattern = std::filesystem::temp_directory_path() / "lull-test-XXXXXX";
  folder_ = mkdtemp(pattern.data());
  Start();
}

void WithDaemon::Restart() {
  kill(daemon_, SIGKILL);
  waitpid(daemon_, nullptr, 0);
  Start();
}

void WithDaemon::Start() {
  const std::string socket = folder_ / "lull.sock";
  setenv("LULL_SOCKET", socket.c_str(), 1);

  std::array<std::string, 3> words = {LULLD, "--socket=" + socket,
                                      "--state-dir=" + folder_.string()};
  std::array<char*, 4> arguments = {words[0].data(), words[1].data(), words[2].data(), nullptr};
  ASSERT_EQ(posix_spawn(&daemon_, LULLD, nullptr, nullptr, arguments.data(), environ), 0);
  lull_client* probe = nullptr;
  while (lull_connect("probe", &probe) != LULL_NO_JOB) {
    ASSERT_EQ(waitpid(daemon_, nullptr, WNOHANG), 0) << "lulld did not start";
  }
}

void WithDaemon::TearDown() {
  for (lull_client* client : clients_) lull_detach(client);
  kill(daemon_, SIGTERM);
  int status = -1;
  waitpid(daemon_, &status, 0);
  EXPECT_EQ(status, 0);
  std::filesystem::remove_all(folder_);
}

std::vector<lull_client*> WithDaemon::Launch(int ranks, const char* job) {
  std::vector<lull_client*> launched(ranks);
  lull_invitation invitation;
  EXPECT_EQ(lull_bridge_launch(job, ranks, &invitation, launched.data()), LULL_OK) << lull_error();
  for (int rank = 1; rank < ranks; ++rank) {
    EXPECT_EQ(lull_bridge_join(&invitation, rank, &launched[rank]), LULL_OK) << lull_error();
  }
  clients_.insert(clients_.end(), launched.begin(), launched.end());
  return launched;
}

void WithDaemon::Detach(lull_client* client) {
  std::erase(clients_, client);
  EXPECT_EQ(lull_detach(client), LULL_OK) << lull_error();
}
