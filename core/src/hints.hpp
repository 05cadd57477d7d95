#pragma once

#include <map>
#include <string>

#include "tree.hpp"

namespace runlock {

/// Explains findings that would puzzle a person, since the file looks right to them. A hint never
/// changes a verdict, and only the first few hundred findings of a check get one.
class Hints {
 public:
  explicit Hints(const Tree& tree) : tree_(tree) {}

  /// Says so when only line endings or a byte order mark differ.
  std::string for_drift(const Entry& entry);
  /// Names a file whose path differs only in letter case or Unicode form.
  std::string for_missing(const std::string& path);

 private:
  bool spend() { return budget_-- > 0; }

  Tree tree_;
  int budget_ = 200;
  /// Directory to folded name to name.
  std::map<std::string, std::map<std::string, std::string>> listings_;
};

}  // namespace runlock
