#include "net/credentials.h"

#include <absl/strings/escaping.h>
#include <openssl/err.h>
#include <openssl/rand.h>
#include <openssl/sha.h>

#include "wire/fault.h"

namespace lull {
namespace {

constexpr size_t kSecretSize = 32;
constexpr size_t kNameSize = 16;
constexpr long kLargestCertificate = 4096;

const uint8_t* Bytes(const std::string& text) {
  return reinterpret_cast<const uint8_t*>(text.data());
}

void Require(bool succeeded) {
  if (succeeded) return;
  const char* reason = ERR_reason_error_string(ERR_get_error());
  throw Fault(v1::CODE_SYSTEM, "cannot set up TLS: {}", reason != nullptr ? reason : "no memory");
}

// Only its key is ever looked at.
auto CertificateFor(EVP_PKEY* key) {
  std::unique_ptr<X509, Freeing<X509_free>> certificate(X509_new());
  Require(certificate && ASN1_TIME_set(X509_getm_notBefore(certificate.get()), 0) != nullptr &&
          ASN1_TIME_set(X509_getm_notAfter(certificate.get()), 0) != nullptr &&
          X509_set_pubkey(certificate.get(), key) == 1 &&
          X509_sign(certificate.get(), key, nullptr) > 0);
  return certificate;
}

int HasPinnedKey(X509_STORE_CTX* offered, void* key) {
  const EVP_PKEY* theirs = X509_get0_pubkey(X509_STORE_CTX_get0_cert(offered));
  return theirs != nullptr && EVP_PKEY_eq(theirs, static_cast<EVP_PKEY*>(key)) == 1 ? 1 : 0;
}

int KnowsName(SSL* tls, int* /*alert*/, void* name) {
  const char* asked = SSL_get_servername(tls, TLSEXT_NAMETYPE_host_name);
  return asked != nullptr && *static_cast<std::string*>(name) == asked ? SSL_TLSEXT_ERR_OK
                                                                       : SSL_TLSEXT_ERR_ALERT_FATAL;
}

}  // namespace

std::string NewSecret() {
  std::string secret(kSecretSize, '\0');
  Require(RAND_bytes(reinterpret_cast<uint8_t*>(secret.data()), kSecretSize) == 1);
  return secret;
}

Credentials::Credentials(const std::string& secret) : name_(SHA256_DIGEST_LENGTH, '\0') {
  if (secret.size() != kSecretSize) throw Fault(v1::CODE_INVALID, "the job's secret is malformed");
  SHA256(Bytes(secret), secret.size(), reinterpret_cast<uint8_t*>(name_.data()));
  name_ = absl::BytesToHexString(name_.substr(0, kNameSize));
  key_.reset(EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, nullptr, Bytes(secret), kSecretSize));
  context_.reset(SSL_CTX_new(TLS_method()));
  SSL_CTX* context = context_.get();
  Require(key_ && context_ &&
          SSL_CTX_use_certificate(context, CertificateFor(key_.get()).get()) == 1 &&
          SSL_CTX_use_PrivateKey(context, key_.get()) == 1 &&
          SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION) == 1 &&
          SSL_CTX_set_ciphersuites(context, "TLS_AES_128_GCM_SHA256") == 1);
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
  SSL_CTX_set_cert_verify_callback(context, HasPinnedKey, key_.get());
  SSL_CTX_set_max_cert_list(context, kLargestCertificate);
  SSL_CTX_set_tlsext_servername_callback(context, KnowsName);
  SSL_CTX_set_tlsext_servername_arg(context, &name_);
  SSL_CTX_set_num_tickets(context, 0);
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_read_ahead(context, 1);
  SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER |
                                SSL_MODE_NO_AUTO_CHAIN);
}

Tls Credentials::Over(int socket) const {
  Tls tls(SSL_new(context_.get()));
  Require(tls && SSL_set_fd(tls.get(), socket) == 1);
  return tls;
}

Tls Credentials::ToCall(int socket) const {
  Tls tls = Over(socket);
  SSL_set_connect_state(tls.get());
  Require(SSL_set_tlsext_host_name(tls.get(), name_.c_str()) == 1);
  return tls;
}

Tls Credentials::ToAnswer(int socket) const {
  Tls tls = Over(socket);
  SSL_set_accept_state(tls.get());
  return tls;
}

}  // namespace lull
