#pragma once

#include <boost/test/unit_test.hpp>
#include <functional>
#include <runlock/core/error.hpp>
#include <runlock/internal/file.hpp>
#include <runlock/internal/text.hpp>
#include <runlock/ledger/ledger.hpp>
#include <set>
#include <string>

namespace runlock::test {

/// A directory that goes when this does, with the steps that most tests take in one.
class Lab {
 public:
  Lab();
  Lab(const Lab&) = delete;
  Lab& operator=(const Lab&) = delete;
  ~Lab();

  [[nodiscard]] fs::path operator/(const fs::path& name) const { return root_ / name; }
  void write(const fs::path& name, std::string_view content) const;
  [[nodiscard]] std::string read(const fs::path& name) const;
  /// Freezes a spec as instrument.yaml, by default one that locks a new prompt.txt.
  FrozenLock freeze(std::string_view spec = {}) const;
  [[nodiscard]] Ledger ledger() const { return Ledger::create(root_ / "ledger.db"); }
  /// Runs SQL on a connection of its own, and returns the first value that it gave.
  std::string sql(const std::string& statement, const fs::path& name = "ledger.db") const;

 private:
  fs::path root_;
};

Measurement item(int number);
/// The code and message of the Error that `work` throws, as "bad-input: ..."; else "no error".
std::string error_of(const std::function<void()>& work);
Json vectors(const char* name);
/// `quick` in CI, and `thorough` under ./dev stress.
int rounds(int quick, int thorough);

}  // namespace runlock::test

#define CHECK_HAS(text, part)                                                                  \
  do {                                                                                         \
    const std::string whole_text = (text);                                                     \
    BOOST_CHECK_MESSAGE(whole_text.find(part) != std::string::npos,                            \
                        "'" << (part) << "' is not in '" << whole_text.substr(0, 500) << "'"); \
  } while (false)
