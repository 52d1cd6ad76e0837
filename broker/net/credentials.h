// How the daemons of one job know each other. Its secret is the seed of an Ed25519 key; both ends
// of a TLS 1.3 connection prove that they have that key, and accept no other. So the secret itself
// never crosses a trunk, and a home that restarts has the same certificate as before.
#pragma once

#include <openssl/ssl.h>

#include <memory>
#include <string>

namespace lull {

template <auto kFree>
struct Freeing {
  void operator()(auto* owned) const { kFree(owned); }
};
using Tls = std::unique_ptr<SSL, Freeing<SSL_free>>;

std::string NewSecret();

class Credentials {
 public:
  // Throws a Fault if `secret` is not one.
  explicit Credentials(const std::string& secret);
  Credentials(const Credentials&) = delete;
  Credentials& operator=(const Credentials&) = delete;

  // Each handshake must end before the credentials do.
  Tls ToCall(int socket) const;
  Tls ToAnswer(int socket) const;

 private:
  Tls Over(int socket) const;

  std::unique_ptr<EVP_PKEY, Freeing<EVP_PKEY_free>> key_;
  std::unique_ptr<SSL_CTX, Freeing<SSL_CTX_free>> context_;
  // The server name that a caller asks for: a hash of the secret. A stranger does not know it, and
  // is turned away before seeing the certificate or costing a signature.
  std::string name_;
};

}  // namespace lull
