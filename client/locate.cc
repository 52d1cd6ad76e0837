#include "locate.h"

#include <xxhash.h>

#include "environment.h"
#include "private_broker.h"
#include "wire/fault.h"
#include "wire/rules.h"
#include "wire/text.h"
#include "wire/unix_socket.h"

namespace lull {

v1::Address LocateBroker() {
  v1::Address address;
  address.set_socket(ServiceSocket());
  return address.socket().empty() ? PrivateBrokerAddress() : address;
}

v1::Address BrokerFor(const std::string& job) {
  if (job.find('/') == std::string::npos) return LocateBroker();
  v1::Address address = PrivateBrokerAddress();
  address.set_socket(
      std::filesystem::path(address.socket())
          .replace_filename(fmt::format("{:016x}.sock", XXH3_64bits(job.data(), job.size()))));
  address.set_state_dir(job);
  return address;
}

v1::Address LocateBrokerOf(std::string& job, bool create) {
  CheckName("job", job);
  if (job.find('/') == std::string::npos) return LocateBroker();
  std::error_code error;
  if (create) std::filesystem::create_directories(job, error);
  const std::string folder = error ? "" : std::filesystem::canonical(job, error).string();
  if (error) {
    throw Fault(create ? v1::CODE_STORAGE : v1::CODE_NO_JOB, "cannot use folder {} for a job: {}",
                job, error.message());
  }
  CheckName("job's folder", job = folder);
  return BrokerFor(job);
}

std::vector<v1::Address> BrokersForFolders() {
  const v1::Address usual = PrivateBrokerAddress();
  std::vector<v1::Address> brokers;
  std::error_code missing;
  for (const std::filesystem::path& path : std::filesystem::directory_iterator(
           std::filesystem::path(usual.socket()).parent_path(), missing)) {
    if (path.extension() == ".sock" && path != usual.socket())
      brokers.emplace_back(usual).set_socket(path);
  }
  return brokers;
}

Fd Dial(const v1::Address& address, bool start, Deadline deadline) {
  const auto connect = [&] {
    const auto patience =
        std::min<Clock::duration>(deadline - Clock::now(), std::chrono::seconds(30));
    Fd socket = ConnectTo(address.socket(), std::chrono::ceil<std::chrono::microseconds>(patience));
    if (socket || errno != EAGAIN) return socket;
    throw Fault(v1::CODE_NO_BROKER,
                "the broker at {} takes no connections, and its queue of them is full; see whether "
                "it is stopped or overloaded",
                Printable(address.socket()));
  };
  if (!address.state_dir().empty()) return DialPrivateBroker(address, start, connect);
  if (Fd socket = connect()) return socket;
  const int error = errno;
  throw Fault(
      v1::CODE_NO_BROKER, "no broker at {}: {}; {}", Printable(address.socket()),
      error == ECONNREFUSED ? "the socket is stale, nothing listens on it" : SystemMessage(error),
      error == EACCES ? "its lulld needs --shared to serve other users"
                      : "start lulld there, or unset LULL_SOCKET to get a private broker");
}

}  // namespace lull
