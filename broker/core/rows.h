// Records as bytes, in the pieces that a journal stores.
#pragma once

#include <string>
#include <vector>

#include "lull/v1/journal.pb.h"

namespace lull {

class Rows {
 public:
  void Append(const v1::Record& record);
  void Append(Rows more);

  bool empty() const { return rows_.empty(); }
  uint64_t bytes() const { return bytes_; }
  // Each is a v1::Records.
  const std::vector<std::string>& rows() const { return rows_; }

  // Calls `visit` with each record. False if a row cannot be parsed.
  template <class Visit>
  static bool ForEachIn(std::string_view row, Visit visit) {
    v1::Records records;
    if (!records.ParseFromArray(row.data(), static_cast<int>(row.size()))) return false;
    for (v1::Record& record : *records.mutable_records()) visit(record);
    return true;
  }

  template <class Visit>
  void ForEach(Visit visit) const {
    for (const std::string& row : rows_) ForEachIn(row, visit);
  }

  void AppendRow(std::string row) {
    bytes_ += row.size();
    rows_.push_back(std::move(row));
  }

 private:
  std::vector<std::string> rows_;
  uint64_t bytes_ = 0;
};

}  // namespace lull
