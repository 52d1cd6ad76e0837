// A fixture with a real lulld, which LULL_SOCKET names.
#pragma once

#include <gtest/gtest.h>
#include <lull/lull.h>

#include <filesystem>
#include <vector>

class WithDaemon : public testing::Test {
 protected:
  void SetUp() override;
  // Also checks that the daemon stops cleanly, which is where a sanitizer would object.
  void TearDown() override;

  // The ranks of a new job. They are detached at the end of the test.
  std::vector<lull_client*> Launch(int ranks, const char* job = nullptr);
  void Detach(lull_client* client);

  // Kills the daemon and starts another.
  void Restart();

  std::filesystem::path folder_;

 private:
  void Start();

  pid_t daemon_ = 0;
  std::vector<lull_client*> clients_;
};
