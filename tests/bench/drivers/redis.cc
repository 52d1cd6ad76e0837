// Redis lists: LPUSH and BRPOP (FIFO); farm-pipe uses variadic LPUSH and BLMPOP COUNT 256.
// A result and the next pop go out in one write. A popped task is not acknowledged.
#include <hiredis/hiredis.h>

#include "bench.h"

class Redis {
 public:
  Redis(const Options& o, Role role) : out_(o.outbox(role)), in_(o.inbox(role)) {
    c_ = hosts() > 1 ? redisConnect("10.77.0.1", 6379) : redisConnectUnix("redis.sock");
    check(c_ && !c_->err, "connect to redis");
  }
  ~Redis() { redisFree(c_); }

  void put(Bytes message) { pending_.emplace_back(message); }

  void flush() {
    if (append_push()) freeReplyObject(reply());
  }

  template <class F>
  bool take(long max, F f) {
    bool pushed = append_push();
    if (max == 1)
      append({"BRPOP", in_, "0"});
    else
      append({"BLMPOP", "0", "1", in_, "RIGHT", "COUNT", std::to_string(max)});
    if (pushed) freeReplyObject(reply());
    redisReply* r = reply();
    redisReply** items = max == 1 ? r->element + 1 : r->element[1]->element;
    size_t count = max == 1 ? 1 : r->element[1]->elements;
    for (size_t i = 0; i < count; i++) f(Bytes(items[i]->str, items[i]->len));
    freeReplyObject(r);
    return true;
  }

 private:
  void append(const std::vector<Bytes>& words) {
    command_ = "*" + std::to_string(words.size()) + "\r\n";
    for (Bytes word : words)
      command_.append("$")
          .append(std::to_string(word.size()))
          .append("\r\n")
          .append(word)
          .append("\r\n");
    redisAppendFormattedCommand(c_, command_.data(), command_.size());
  }

  bool append_push() {
    if (pending_.empty()) return false;
    std::vector<Bytes> words{"LPUSH", out_};
    words.insert(words.end(), pending_.begin(), pending_.end());
    append(words);
    pending_.clear();
    return true;
  }

  redisReply* reply() {
    void* raw;
    check(redisGetReply(c_, &raw) == REDIS_OK, c_->errstr);
    auto* r = static_cast<redisReply*>(raw);
    check(r->type != REDIS_REPLY_ERROR, r->str);
    return r;
  }

  redisContext* c_;
  std::string out_, in_, command_;
  std::vector<std::string> pending_;
};

int main(int argc, char** argv) { return run_forked<Redis>(Options("redis", argc, argv)); }
