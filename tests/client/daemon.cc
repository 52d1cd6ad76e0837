#include "daemon.h"

#include <lull/bridge.h>
#include <spawn.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>

void WithDaemon::SetUp() {
  std::string pattern = std::filesystem::temp_directory_path() / "lull-test-XXXXXX";
  folder_ = mkdtemp(pattern.data());
  if (std::getenv("RELAYED") != nullptr) Start("relay");
  Start("lull");
}

void WithDaemon::Restart() {
  for (const auto& [name, pid] : daemons_) {
    kill(pid, SIGKILL);
    int status = 0;
    waitpid(pid, &status, 0);
    EXPECT_EQ(status, SIGKILL) << "it had ended already, as it does on a sanitizer's finding";
    Start(name);
  }
  Use("lull");
}

void WithDaemon::Use(const std::string& name) const {
  setenv("LULL_SOCKET", (folder_ / (name + ".sock")).c_str(), 1);
}

void WithDaemon::Start(const std::string& name) {
  Use(name);
  // A daemon that outlived a crashed test would keep ctest waiting.
  std::array<std::string, 6> words = {"setpriv",
                                      "--pdeathsig=KILL",
                                      LULLD,
                                      "--interface=lo",
                                      "--socket=" + (folder_ / (name + ".sock")).string(),
                                      "--state-dir=" + (folder_ / name).string()};
  std::array<char*, words.size() + 1> arguments{};
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
  pid_t& pid = daemons_[name];
  ASSERT_EQ(posix_spawnp(&pid, arguments[0], nullptr, nullptr, arguments.data(), environ), 0);
  lull_client* probe = nullptr;
  while (lull_connect("probe", &probe) != LULL_NO_JOB) {
    ASSERT_EQ(waitpid(pid, nullptr, WNOHANG), 0) << "lulld did not start";
  }
}

void WithDaemon::TearDown() {
  for (lull_client* client : clients_) lull_detach(client);
  for (const auto& [name, pid] : daemons_) {
    kill(pid, SIGTERM);
    int status = -1;
    waitpid(pid, &status, 0);
    EXPECT_EQ(status, 0);
  }
  std::filesystem::remove_all(folder_);
}

std::vector<lull_client*> WithDaemon::Launch(int ranks, const char* job) {
  const bool relayed = daemons_.contains("relay");
  std::vector<lull_client*> launched(ranks);
  lull_invitation invitation;
  EXPECT_EQ(lull_bridge_launch(job, ranks, relayed ? 1 : 0, &invitation, launched.data()), LULL_OK)
      << lull_error();
  if (relayed) Use("relay");
  for (int rank = 1; rank < ranks; ++rank) {
    EXPECT_EQ(lull_bridge_join(&invitation, rank, &launched[rank]), LULL_OK) << lull_error();
  }
  Use("lull");
  clients_.insert(clients_.end(), launched.begin(), launched.end());
  return launched;
}

void WithDaemon::Detach(lull_client* client) {
  std::erase(clients_, client);
  EXPECT_EQ(lull_detach(client), LULL_OK) << lull_error();
}
