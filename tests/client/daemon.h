// A fixture with a real lulld, which LULL_SOCKET names. With RELAYED set, all ranks but the first
// reach it through a second daemon, as if they were on another node.
#pragma once

#include <gtest/gtest.h>
#include <lull/lull.h>

#include <filesystem>
#include <map>
#include <vector>

class WithDaemon : public testing::Test {
 protected:
  void SetUp() override;
  // Also checks that the daemons stop cleanly, which is where a sanitizer would object.
  void TearDown() override;

  // The ranks of a new job. They are detached at the end of the test.
  std::vector<lull_client*> Launch(int ranks, const char* job = nullptr);
  void Detach(lull_client* client);

  // Kills each daemon and starts another.
  void Restart();

  std::filesystem::path folder_;

 private:
  void Start(const std::string& name);
  void Use(const std::string& name) const;

  std::map<std::string, pid_t> daemons_;
  std::vector<lull_client*> clients_;
};
