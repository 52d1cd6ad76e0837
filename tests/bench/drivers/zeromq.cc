// ZeroMQ: `zeromq broker` is a load-balancing broker on one ROUTER socket; the others are DEALERs.
// A worker starts with 1 credit (256 for farm-pipe) and each result returns one.
// Submissions are not acknowledged. Start a fresh broker for each run.
#include <deque>
#include <zmq.hpp>

#include "bench.h"

constexpr char kAddress[] = "ipc://zeromq.sock";
struct Header {
  enum : uint32_t { hello, credit, task, result } kind;
  uint32_t client;
};

static zmq::socket_t open_socket(zmq::context_t& context, zmq::socket_type type) {
  zmq::socket_t s(context, type);
  s.set(zmq::sockopt::sndhwm, 0);
  s.set(zmq::sockopt::rcvhwm, 0);
  s.set(zmq::sockopt::linger, 0);
  return s;
}

[[noreturn]] static void broker() {
  zmq::context_t context;
  zmq::socket_t s = open_socket(context, zmq::socket_type::router);
  s.bind(kAddress);
  auto send = [&](uint32_t to, zmq::message_t& message) {
    s.send(zmq::buffer(&to, sizeof to), zmq::send_flags::sndmore);
    s.send(message, zmq::send_flags::none);
  };
  std::deque<zmq::message_t> tasks;
  std::deque<uint32_t> credits;
  for (;;) {
    uint32_t from;
    zmq::message_t message;
    check(s.recv(zmq::buffer(&from, sizeof from)) && s.recv(message), "recv");
    Header h;
    check(message.size() >= sizeof h, "short message");
    memcpy(&h, message.data(), sizeof h);
    switch (h.kind) {
      case Header::hello:
        send(from, message);
        break;
      case Header::task:
        tasks.push_back(std::move(message));
        break;
      case Header::result:
        send(h.client, message);
        [[fallthrough]];
      case Header::credit:
        credits.push_back(from);
        break;
    }
    for (; !tasks.empty() && !credits.empty(); tasks.pop_front(), credits.pop_front())
      send(credits.front(), tasks.front());
  }
}

class Dealer {
 public:
  Dealer(const Options& o, Role role) : s_(open_socket(context_, zmq::socket_type::dealer)) {
    uint32_t self = 1 | uint32_t(getpid()) << 8;  // a routing id may not start with a zero byte
    s_.set(zmq::sockopt::routing_id, zmq::buffer(&self, sizeof self));
    s_.connect(kAddress);
    header_ = {Header::credit, self};
    for (long i = 0; role == Role::worker && i < o.depth; i++) put("");
    header_.kind = Header::hello;
    put("");
    take(1, [](Bytes) {});
    header_.kind = role == Role::client ? Header::task : Header::result;
  }

  void put(Bytes body) {
    zmq::message_t message(sizeof header_ + body.size());
    memcpy(message.data(), &header_, sizeof header_);
    memcpy(message.data<char>() + sizeof header_, body.data(), body.size());
    s_.send(message, zmq::send_flags::none);
  }

  void flush() {}

  template <class F>
  bool take(long, F f) {
    zmq::message_t message;
    check(s_.recv(message).has_value(), "recv");
    Header h;
    memcpy(&h, message.data(), sizeof h);
    header_.client = h.client;
    f(message.to_string_view().substr(sizeof h));
    return true;
  }

 private:
  zmq::context_t context_;
  zmq::socket_t s_;
  Header header_;
};

int main(int argc, char** argv) try {
  if (argc == 2 && Bytes(argv[1]) == "broker") broker();
  return run_forked<Dealer>(Options("zeromq", argc, argv));
} catch (const std::exception& error) {
  check(false, error.what());
}
