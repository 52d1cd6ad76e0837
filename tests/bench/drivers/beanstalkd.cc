// beanstalkd: put, reserve, delete. A result, the delete and the next reserve go out in one write.
// It has no multi-job command, so farm-pipe pipelines 256 commands.
#include <sys/socket.h>
#include <sys/un.h>

#include "bench.h"

class Beanstalk {
 public:
  Beanstalk(const Options& o, Role role) {
    sockaddr_un address{AF_UNIX, "beanstalkd.sock"};
    fd_ = socket(AF_UNIX, SOCK_STREAM, 0);
    check(connect(fd_, reinterpret_cast<sockaddr*>(&address), sizeof address) == 0, "connect");
    in_ = fdopen(fd_, "r");
    out_ = "use " + o.outbox(role) + "\r\nwatch " + o.inbox(role) + "\r\nignore default\r\n";
    acks_ = {"USING", "WATCHING", "WATCHING"};
    flush();
  }
  ~Beanstalk() { fclose(in_); }

  void put(Bytes message) {
    out_.append("put 0 0 60 ").append(std::to_string(message.size())).append("\r\n");
    out_.append(message).append("\r\n");
    acks_.push_back("INSERTED");
  }

  void flush() {
    check(write(fd_, out_.data(), out_.size()) == ssize_t(out_.size()), "write");
    out_.clear();
    for (const char* ack : acks_) check(starts(line(), ack), ack);
    acks_.clear();
  }

  template <class F>
  bool take(long max, F f) {
    out_ += "reserve\r\n";
    for (long i = 1; i < max; i++) out_ += "reserve-with-timeout 0\r\n";
    flush();
    for (long i = 0; i < max; i++) {
      if (starts(line(), "TIMED_OUT")) continue;
      unsigned long id, size;
      check(sscanf(line_, "RESERVED %lu %lu", &id, &size) == 2, line_);
      body_.resize(size + 2);
      check(fread(body_.data(), body_.size(), 1, in_) == 1, "read");
      f(Bytes(body_.data(), size));
      out_.append("delete ").append(std::to_string(id)).append("\r\n");
      acks_.push_back("DELETED");
    }
    return true;
  }

 private:
  static bool starts(const char* text, const char* word) {
    return !strncmp(text, word, strlen(word));
  }
  const char* line() {
    check(fgets(line_, sizeof line_, in_), "read");
    return line_;
  }

  int fd_;
  FILE* in_;
  char line_[128];
  std::string out_, body_;
  std::vector<const char*> acks_;
};

int main(int argc, char** argv) { return run_forked<Beanstalk>(Options("beanstalkd", argc, argv)); }
