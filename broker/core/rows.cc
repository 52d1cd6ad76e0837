#include "core/rows.h"

#include <google/protobuf/io/coded_stream.h>

namespace lull {
namespace {

// Small enough for the allocator to reuse, and for the cache to hold.
constexpr size_t kRowBytes = 120 << 10;

}  // namespace

void Rows::Append(const v1::Record& record) {
  using google::protobuf::io::CodedOutputStream;
  constexpr uint8_t kFieldOneWithLength = 0x0a;
  const size_t size = record.ByteSizeLong();
  const size_t framed = 1 + CodedOutputStream::VarintSize64(size) + size;
  if (rows_.empty() || rows_.back().size() + framed > kRowBytes) {
    rows_.emplace_back().reserve(std::max(framed, kRowBytes));
  }
  std::string& row = rows_.back();
  row.resize(row.size() + framed);
  auto* out = reinterpret_cast<uint8_t*>(&row[row.size() - framed]);
  *out = kFieldOneWithLength;
  record.SerializeWithCachedSizesToArray(CodedOutputStream::WriteVarint64ToArray(size, out + 1));
  bytes_ += framed;
}

void Rows::Append(Rows more) {
  for (std::string& row : more.rows_) AppendRow(std::move(row));
}

}  // namespace lull
