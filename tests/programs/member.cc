// A member that the system tests steer: it reads a command a line, and answers each with a line.
//
//   member create [JOB]     member connect JOB
//   member launch JOB|- RANKS INVITATION     member rank INVITATION RANK
#include <unistd.h>

#include <iostream>
#include <map>
#include <sstream>

#include "by_hand.h"

namespace {

template <class T>
std::string Nothing(const lull::Awaited<T>& awaited) {
  return awaited.finished() ? "finished" : "timeout";
}

lull::Seconds Timeout(const std::string& text) {
  return text.empty() ? lull::kForever : lull::Seconds(std::stod(text));
}

std::string Show(const lull::Awaited<lull::Result>& result) {
  if (!result) return Nothing(result);
  return result->done() ? std::string(result->AsText())
                        : "failed: " + std::string(result->reason());
}

class Member {
 public:
  explicit Member(lull::Client client) : client_(std::move(client)) {}

  std::string Obey(const std::string& line) {
    std::string verb;
    std::string name;  // of a queue, or a held task's bytes
    std::string text;
    std::string limit;  // for a call
    std::istringstream(line) >> verb >> name >> text >> limit;
    if (verb == "take") return Take(name, Timeout(text));
    if (verb == "collect") return Show(client_.Collect(name, Timeout(text)));
    if (verb == "call") return Show(client_.Call(name, text, Timeout(limit)));
    if (verb == "get") return std::to_string(static_cast<int>(client_.Get(name)));
    if (verb == "fork") return Fork();
    return Do(verb, name, text);
  }

 private:
  std::string Do(const std::string& verb, const std::string& name, const std::string& text) {
    if (verb == "set") {
      client_.Set(name, std::stod(text));
    } else if (verb == "add") {
      client_.Add(name, std::stod(text));
    } else if (verb == "child") {
      client_.Submit(name, text);
    } else if (verb == "submit") {
      client_.Submit(name, text, {.parent = LULL_NO_PARENT});
    } else if (verb == "fill") {
      client_.SubmitMany(name, std::vector(std::stoul(text), std::string(64, 'x')));
    } else if (verb == "exit_after") {
      for (int left = std::stoi(text); left > 0; --left) client_.Submit(name, left);
      std::exit(0);
    } else if (verb == "finish") {
      held_.extract(name).mapped().Finish(text);
    } else if (verb == "fail") {
      held_.extract(name).mapped().Fail(text);
    } else if (verb == "drain") {
      while (auto tasks = client_.TakeMany(name, 1000)) {
        client_.FinishMany(*tasks, std::vector<std::string>(tasks->size()));
      }
    } else if (verb == "work") {
      for (long left = std::stol(text); left > 0; --left) client_.Take(name)->Finish();
    } else if (verb == "churn") {
      for (long left = std::stol(text); left > 0; left -= 1000) Churn(name);
    } else if (verb == "large") {
      client_.Submit(name, std::string(std::stoul(text), 'x'));
    } else if (verb == "rounds") {
      for (long left = std::stol(text); left > 0; --left) Round(name);
    } else if (verb == "stop") {
      client_.Stop(name);
    } else if (verb == "close") {
      client_.Close(name);
    } else if (verb == "keep_open") {
      client_.KeepOpen(name);
    } else if (verb == "detach") {
      client_.Detach();
    } else if (verb == "sync") {
      client_.Sync();
    } else {
      return "unknown command";
    }
    return "ok";
  }

  std::string Take(const std::string& queue, lull::Seconds timeout) {
    auto task = client_.Take(queue, timeout);
    if (!task) return Nothing(task);
    const std::string bytes(task->AsText());
    const int attempt = task->attempt();
    held_.emplace(bytes, *std::move(task));
    return attempt == 1 ? bytes : bytes + "#" + std::to_string(attempt);
  }

  void Churn(const std::string& queue) {
    const std::vector<std::array<char, 64>> thousand(1000);
    client_.SubmitMany(queue, thousand, {.parent = LULL_NO_PARENT});
    auto tasks = client_.TakeMany(queue, thousand.size());
    client_.FinishMany(*tasks, std::vector<long>(thousand.size()));
    client_.CollectMany(queue, thousand.size());
  }

  // In a new queue, which ends in the way that `end` names.
  void Round(const std::string& end) {
    const std::string queue = "round-" + std::to_string(++rounds_);
    if (end != "look") {
      client_.Submit(queue, rounds_);
      client_.Take(queue)->Finish(rounds_);
      client_.Collect(queue);
    }
    if (end == "stop") client_.Stop(queue);
    client_.Take(queue, end == "look" ? lull::Seconds(0) : lull::kForever);
  }

  // The child keeps the connection open until the test closes our input.
  static std::string Fork() {
    if (fork() != 0) return "ok";
    std::cin.ignore();
    _exit(0);
  }

  lull::Client client_;
  std::map<std::string, lull::Task> held_;
  long rounds_ = 0;
};

lull::Client Enter(std::string_view how, char** words) {
  if (how == "create") return lull::Client::Create(words[0]);
  if (how == "connect") return lull::Client::Connect(words[0]);
  if (how == "rank") return Join(words[0], std::stoi(words[1]));
  return Launch(words[0] == std::string("-") ? nullptr : words[0], std::stoi(words[1]), words[2]);
}

}  // namespace

int main(int /*argc*/, char** argv) try {
  Member member(Enter(argv[1], argv + 2));
  std::cout << "joined" << std::endl;
  for (std::string line; std::getline(std::cin, line);) {
    try {
      std::cout << member.Obey(line) << std::endl;
    } catch (const lull::Error& error) {
      std::cout << "error " << error.code() << ": " << error.what() << std::endl;
    }
  }
} catch (const lull::Error& error) {
  std::cout << "error " << error.code() << ": " << error.what() << std::endl;
  return error.code();
}
