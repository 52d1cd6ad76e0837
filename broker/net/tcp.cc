#include "net/tcp.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <netinet/tcp.h>

#include <array>
#include <memory>

#include "wire/fault.h"
#include "wire/text.h"

namespace lull {
namespace {

using Endpoint = std::unique_ptr<addrinfo, decltype(&freeaddrinfo)>;

Endpoint Parse(const std::string& address, uint32_t port) {
  const addrinfo numbers{.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(address.c_str(), std::to_string(port).c_str(), &numbers, &found) != 0) {
    throw Fault(v1::CODE_INVALID, "not an IP address");
  }
  return {found, freeaddrinfo};
}

Fd SocketFor(const Endpoint& endpoint) {
  return Fd(Checked(socket(endpoint->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0),
                    "open a TCP socket"));
}

void Set(int socket, int level, int option, int64_t value) {
  const int narrow = static_cast<int>(value);
  Checked(setsockopt(socket, level, option, &narrow, sizeof narrow), "set up a TCP socket");
}

// Empty unless another node could use it.
std::string AddressOf(const ifaddrs& interface) {
  const sockaddr* address = interface.ifa_addr;
  if (address == nullptr || (interface.ifa_flags & IFF_UP) == 0) return "";
  std::array<char, NI_MAXHOST> text{};
  getnameinfo(address, address->sa_family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6),
              text.data(), text.size(), nullptr, 0, NI_NUMERICHOST);
  const std::string numbers = text.data();
  return numbers.starts_with("fe80:") ? "" : numbers;
}

std::vector<std::string> OwnAddresses(const std::string& chosen) {
  ifaddrs* first = nullptr;
  Checked(getifaddrs(&first), "list the network interfaces");
  const std::unique_ptr<ifaddrs, decltype(&freeifaddrs)> owned(first, freeifaddrs);
  std::vector<std::string> addresses;
  for (const ifaddrs* interface = first; interface != nullptr; interface = interface->ifa_next) {
    const bool wanted =
        chosen.empty() ? (interface->ifa_flags & IFF_LOOPBACK) == 0 : chosen == interface->ifa_name;
    if (std::string address = AddressOf(*interface); wanted && !address.empty()) {
      addresses.push_back(std::move(address));
    }
  }
  if (addresses.empty()) {
    throw Fault(v1::CODE_NO_BROKER, "{} has an address at which other nodes could reach this one",
                chosen.empty() ? "no network interface"
                               : "no interface named " + Printable(chosen) + " (--interface)");
  }
  addresses.resize(std::min<size_t>(addresses.size(), kMaxAddresses));
  return addresses;
}

// Empty, with errno set, if the port cannot be had.
Fd TryPort(bool with_ipv6, uint32_t port, const std::string& interface) {
  const Endpoint everywhere = Parse(with_ipv6 ? "::" : "0.0.0.0", port);
  Fd listening = SocketFor(everywhere);
  Set(*listening, SOL_SOCKET, SO_REUSEADDR, 1);
  if (with_ipv6) Set(*listening, IPPROTO_IPV6, IPV6_V6ONLY, 0);
  Checked(setsockopt(*listening, SOL_SOCKET, SO_BINDTODEVICE, interface.data(), interface.size()),
          "listen on interface " + Printable(interface));
  const bool ours = bind(*listening, everywhere->ai_addr, everywhere->ai_addrlen) == 0 &&
                    listen(*listening, SOMAXCONN) == 0;
  return ours ? std::move(listening) : Fd();
}

uint16_t PortOf(const Fd& socket) {
  sockaddr_in6 address{};  // the port lies at the same place in both families
  socklen_t size = sizeof address;
  Checked(getsockname(*socket, reinterpret_cast<sockaddr*>(&address), &size), "read a port");
  return ntohs(address.sin6_port);
}

}  // namespace

std::chrono::milliseconds SilenceOf(const v1::Home& home) {
  return std::chrono::milliseconds(std::clamp(home.timeout_seconds(), 3U, 86400U) * 1000 / 3);
}

Fd ListenAt(v1::Home& home, const Options& options) {
  const std::vector<std::string> addresses = OwnAddresses(options.interface);
  const bool with_ipv6 = std::ranges::any_of(
      addresses, [](const std::string& address) { return address.find(':') != std::string::npos; });
  auto [first, last] = options.ports;
  if (home.port() != 0 && (first == 0 || (home.port() >= first && home.port() <= last))) {
    first = last = home.port();
  }
  for (uint32_t port = first; port <= last; ++port) {
    if (Fd listening = TryPort(with_ipv6, port, options.interface)) {
      home.set_port(PortOf(listening));
      home.mutable_addresses()->Assign(addresses.begin(), addresses.end());
      return listening;
    }
  }
  throw Fault(v1::CODE_LIMIT,
              "cannot listen on any TCP port from {} to {}: {}; each job that spans nodes needs "
              "one of lulld's --ports",
              first, last, SystemMessage());
}

Fd StartConnecting(const std::string& address, uint32_t port) {
  const Endpoint endpoint = Parse(address, port);
  Fd connection = SocketFor(endpoint);
  if (connect(*connection, endpoint->ai_addr, endpoint->ai_addrlen) != 0 && errno != EINPROGRESS) {
    throw Fault(v1::CODE_NO_BROKER, "{}", SystemMessage());
  }
  return connection;
}

void WatchForSilence(int socket, std::chrono::milliseconds silence) {
  const int64_t between_probes = std::max<int64_t>(silence.count() / 5000, 1);
  Set(socket, IPPROTO_TCP, TCP_NODELAY, 1);
  Set(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
  Set(socket, IPPROTO_TCP, TCP_KEEPIDLE, between_probes);
  Set(socket, IPPROTO_TCP, TCP_KEEPINTVL, between_probes);
  Set(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, silence.count());
}

}  // namespace lull
