// Random histories, against a model that keeps lists and works everything out afresh.
#include <random>

#include "lab.hpp"

namespace runlock::test {

BOOST_AUTO_TEST_SUITE(histories_test)

struct ModelRun {
  std::string id;
  bool refused = false;
  bool failed = false;
  bool proven = false;
  bool closed = false;
  bool revoked = false;
  bool touched = false;
  int began = 0;
  std::set<std::size_t> sources;
  /// Empty once its owner is gone.
  std::optional<Run> handle;
};

struct ModelEntry {
  int key;
  std::size_t run;
  std::string value;
  std::optional<int> vouched;
};

class History {
 public:
  explicit History(unsigned seed) : random_(seed) {}

  void step() {
    ++clock_;
    const std::size_t choice = random_() % 100;
    if (choice < 14 || runs_.empty()) return begin();
    if (choice < (drifted_ ? 40U : 17U)) return toggle_drift();
    const std::size_t run = runs_.size() - 1 - random_() % std::min<std::size_t>(runs_.size(), 4);
    // The keys move on, or soon every one would have an entry and no put would store anything.
    const int key = clock_ / 12 + static_cast<int>(random_() % 4);
    ModelRun& r = runs_[run];
    if (r.refused) return;
    if (choice >= 97) return revoke(random_() % runs_.size());
    if (!r.closed && !r.handle) return recover(run, ledger_.recover(r.id).attribution);
    if (!r.handle) return;
    const Run handle = *r.handle;
    if (r.closed) {
      CHECK_HAS(error_of([&] { handle.cache().put(item(key), {"late"}); }), "run-state");
    } else if (choice < 50) {
      put(handle, run, key);
    } else if (choice < 76) {
      get(handle, run, key);
    } else if (choice < 83) {
      handle.checkpoint();
      check(run, false);
    } else if (choice < 92) {
      handle.finish();
      r.proven = check(run, false);
      r.closed = true;
    } else {
      r.handle.reset();
    }
  }

  void require_agreement() const {
    const Json listed = ledger_.runs();
    BOOST_REQUIRE_EQUAL(listed.array().size(), runs_.size());
    for (std::size_t i = 0; i < runs_.size(); ++i) {
      const Json& record = listed.array()[runs_.size() - 1 - i];
      const ModelRun& r = runs_[i];
      BOOST_REQUIRE_EQUAL(record["attribution"].string(), attribution(i));
      BOOST_REQUIRE_EQUAL(record["state"].string(), r.closed   ? "closed"
                                                    : r.handle ? "running"
                                                               : "abandoned");
    }
  }

  [[nodiscard]] bool audits() const { return ledger_.audit()["pass"].boolean(); }
  int shared_hits = 0;

 private:
  [[nodiscard]] bool tainted(std::size_t run, std::set<std::size_t> seen = {}) const {
    if (!seen.insert(run).second) return false;
    return runs_[run].revoked ||
           std::ranges::any_of(runs_[run].sources, [&](auto from) { return tainted(from, seen); });
  }

  [[nodiscard]] std::string attribution(std::size_t run) const {
    const ModelRun& r = runs_[run];
    if (r.refused) return "refused";
    if (r.failed || tainted(run)) return "invalid";
    return r.proven ? "valid" : "unproven";
  }

  [[nodiscard]] const ModelEntry* served(std::size_t reader, int key) const {
    const ModelEntry* best = nullptr;
    const auto since = [&](const ModelEntry& e) {
      return std::max(e.vouched.value_or(0), runs_[reader].began);
    };
    for (const ModelEntry& entry : entries_) {
      if (entry.key != key) continue;
      if (entry.run == reader) return &entry;
      if (!entry.vouched || tainted(entry.run)) continue;
      if (best == nullptr || since(entry) < since(*best)) best = &entry;
    }
    return best;
  }

  bool check(std::size_t run, bool late) {
    ModelRun& r = runs_[run];
    r.failed = r.failed || drifted_;
    if (r.failed || (late && r.touched)) return false;
    ++clock_;
    for (ModelEntry& entry : entries_) {
      if (entry.run == run && !entry.vouched) entry.vouched = clock_;
    }
    return true;
  }

  void recover(std::size_t run, Attribution answer) {
    runs_[run].proven = check(run, true);
    runs_[run].closed = true;
    BOOST_REQUIRE_EQUAL(name_of(answer), attribution(run));
  }

  void begin() {
    const Run run = ledger_.begin({lock_});
    BOOST_REQUIRE_EQUAL(run.refused(), drifted_);
    const int began = clock_;
    for (std::size_t i = 0; i < runs_.size() && !drifted_; ++i) {
      if (!runs_[i].closed && !runs_[i].handle) recover(i, run.recovered().at(runs_[i].id));
    }
    runs_.push_back(
        {.id = run.id(), .refused = drifted_, .closed = drifted_, .began = began, .handle = run});
  }

  void toggle_drift() {
    drifted_ = !drifted_;
    lab_.write("prompt.txt", drifted_ ? "edited" : "frozen");
    // Two writes within one tick of the kernel's clock would leave one time.
    fs::last_write_time(lab_ / "prompt.txt", fs::file_time_type() + std::chrono::seconds(clock_));
    for (ModelRun& run : runs_) run.touched = true;
  }

  void revoke(std::size_t run) {
    if (runs_[run].refused) return;
    ledger_.revoke(runs_[run].id, "doubt");
    runs_[run].revoked = true;
  }

  void put(const Run& handle, std::size_t run, int key) {
    const std::string value = std::to_string(clock_);
    const bool fresh = served(run, key) == nullptr;
    BOOST_REQUIRE_EQUAL(handle.cache().put(item(key), {value}), fresh);
    if (fresh) entries_.push_back({key, run, value});
  }

  void get(const Run& handle, std::size_t run, int key) {
    const ModelEntry* expected = served(run, key);
    BOOST_REQUIRE_EQUAL(handle.cache().get(item(key)).value_or(Value{"miss"}).bytes,
                        expected == nullptr ? "miss" : expected->value);
    if (expected == nullptr || expected->run == run) return;
    runs_[run].sources.insert(expected->run);
    ++shared_hits;
  }

  Lab lab_;
  FrozenLock lock_ = lab_.freeze();
  Ledger ledger_ = lab_.ledger();
  std::mt19937 random_;
  std::vector<ModelRun> runs_;
  std::vector<ModelEntry> entries_;
  int clock_ = 0;
  bool drifted_ = false;
};

BOOST_AUTO_TEST_CASE(verdicts_and_served_values_agree_with_the_model) {
  int shared_hits = 0;
  for (int seed = 0; seed < rounds(60, 2000); ++seed) {
    BOOST_TEST_INFO_SCOPE("seed " << seed);
    History history(seed);
    for (int step = 0; step < 150; ++step) {
      history.step();
      history.require_agreement();
    }
    BOOST_REQUIRE(history.audits());
    shared_hits += history.shared_hits;
  }
  BOOST_CHECK_GT(shared_hits, 100);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace runlock::test
