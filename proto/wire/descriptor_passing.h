// Sending a descriptor over a Unix socket, together with a plain value.
#pragma once

#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "wire/fd.h"

namespace lull {

struct DescriptorEnvelope {
  DescriptorEnvelope(void* value, size_t size) : content{value, size} {
    header.msg_iov = &content;
    header.msg_iovlen = 1;
    header.msg_control = control.data();
    // Without the padding, into which the kernel would put a second descriptor.
    header.msg_controllen = CMSG_LEN(sizeof(int));
  }

  iovec content;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr header{};
};

template <class Value = char>
[[nodiscard]] bool SendDescriptor(const Fd& socket, int number, Value value = {}) {
  DescriptorEnvelope envelope(&value, sizeof value);
  cmsghdr* control = CMSG_FIRSTHDR(&envelope.header);
  control->cmsg_len = CMSG_LEN(sizeof(int));
  control->cmsg_level = SOL_SOCKET;
  control->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(control), &number, sizeof(int));
  return sendmsg(*socket, &envelope.header, MSG_NOSIGNAL) == sizeof value;
}

// Empty unless both have come.
template <class Value = char>
Fd ReceiveDescriptor(const Fd& socket, Value&& value = {}) {
  DescriptorEnvelope envelope(&value, sizeof value);
  const ssize_t size = TEMP_FAILURE_RETRY(recvmsg(*socket, &envelope.header, MSG_CMSG_CLOEXEC));
  const cmsghdr* control = size > 0 ? CMSG_FIRSTHDR(&envelope.header) : nullptr;
  int number = -1;
  if (control != nullptr) std::memcpy(&number, CMSG_DATA(control), sizeof number);
  Fd received(number);
  return size == sizeof value ? std::move(received) : Fd();
}

}  // namespace lull
