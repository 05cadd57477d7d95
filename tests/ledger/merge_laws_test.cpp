#include <algorithm>
#include <fstream>
#include <random>
#include <runlock/internal/text.hpp>
#include <sstream>

#include "lab.hpp"
#include "runlock/ledger/purge.hpp"
#include "runlock/ledger/shared_directory.hpp"

namespace runlock::test {

BOOST_AUTO_TEST_SUITE(merge_laws_test)

/// Ledgers that start as one, are cloned while runs are open, and then go their own ways.
class Cluster {
 public:
  explicit Cluster(unsigned seed, bool syncs = false) : random_(seed) {
    for (int step = 0; step < 160; ++step) {
      if (step == 30 || step == 70) nodes.push_back(Ledger::open(backup_of(any_node())));
      if (step == 120) any_node().merge({any_node().path()});
      act(any_node(), step);
      if (!syncs) continue;
      if (random_() % 6 == 0) BOOST_REQUIRE(SharedDirectory(shared()).sync(any_node()).complete);
      if (step > 60 && random_() % 50 == 0) static_cast<void>(SharedDirectory(shared()).compact());
    }
    lab_.write("prompt.txt", "frozen");
  }

  /// A new ledger that has merged these, one by one.
  Ledger merged(const std::vector<Ledger>& sources) {
    Ledger target = Ledger::create(new_path());
    for (const Ledger& source : sources) target.merge({source.path()});
    return target;
  }

  /// A new ledger that was given a directory's files one by one, in any order, some at first cut
  /// short, and with compactions in between.
  Ledger fed_from(const fs::path& source) {
    Ledger target = Ledger::create(new_path());
    const fs::path mirror = new_path();
    const SharedDirectory directory(mirror);
    fs::create_directory(mirror);
    std::vector<fs::path> files(fs::directory_iterator(source), {});
    std::ranges::sort(files);
    std::ranges::shuffle(files, random_);
    for (const fs::path& file : files) {
      const fs::path copy = mirror / file.filename();
      for (const bool is_cut : {random_() % 3 == 0, false}) {
        fs::copy_file(file, copy, fs::copy_options::overwrite_existing);
        if (is_cut) fs::resize_file(copy, random_() % fs::file_size(file));
        if (random_() % 5 == 0) static_cast<void>(directory.compact());
        BOOST_REQUIRE(!(directory.receive(target).complete && is_cut));
      }
      BOOST_REQUIRE(target.audit()["pass"].boolean());
    }
    BOOST_REQUIRE(directory.receive(target).complete);
    return target;
  }

  [[nodiscard]] fs::path shared() const { return lab_ / "shared"; }

  fs::path backup_of(const Ledger& ledger) {
    fs::path path = new_path();
    ledger.backup(path);
    return path;
  }

  /// The files of the nodes and of the directory that hold a text.
  [[nodiscard]] std::string holders_of(std::string_view text) const {
    std::vector<fs::path> files(fs::directory_iterator(shared()), {});
    for (const Ledger& node : nodes) {
      for (const char* suffix : {"", "-wal"}) files.emplace_back(node.path().native() + suffix);
    }
    std::string holders;
    for (const fs::path& file : files) {
      std::ostringstream bytes;
      bytes << std::ifstream(file).rdbuf();
      if (bytes.str().find(text) != std::string::npos) holders += file;
    }
    return holders;
  }

  /// Syncs, merges and compactions in any order, until each node has synced twice.
  void mingle() {
    const SharedDirectory directory(shared());
    for (std::vector<int> syncs(nodes.size()); std::ranges::min(syncs) < 2;) {
      const std::size_t node = random_() % nodes.size();
      const std::size_t choice = random_() % 4;
      if (choice == 0) {
        static_cast<void>(directory.compact());
      } else if (choice == 1) {
        nodes[node].merge({backup_of(any_node())});
      } else {
        BOOST_REQUIRE(directory.sync(nodes[node]).complete);
        ++syncs[node];
      }
    }
  }

  /// The events, the verdicts, what is quarantined, and what a new run is served.
  std::string outlook(const Ledger& original) {
    const Ledger ledger = Ledger::open(backup_of(original));
    BOOST_REQUIRE(original.audit()["pass"].boolean());
    std::set<std::string> facts;
    ledger.log({}, [&](const Json& event) { facts.insert(event["hash"].string()); });
    ledger.export_entries({}, true, [&](const Json& entry) { facts.insert(entry.dump()); });
    std::string text = join({facts.begin(), facts.end()}, "\n") + ledger.runs().dump();
    const Run reader = ledger.begin({lock_});
    for (int key = 0; key < 8; ++key)
      text += reader.cache().get(item(key)).value_or(Value{"-"}).bytes;
    return text;
  }

 private:
  Lab lab_;
  FrozenLock lock_ = lab_.freeze();
  std::mt19937 random_;
  int files_ = 0;

 public:
  std::vector<Ledger> nodes{lab_.ledger()};

 private:
  fs::path new_path() { return lab_ / fmt::format("{}.db", ++files_); }
  Ledger any_node() { return nodes[random_() % nodes.size()]; }

  void act(const Ledger& ledger, int step) {
    const std::size_t choice = random_() % 100;
    lab_.write("prompt.txt", random_() % 7 == 0 ? "edited" : "frozen");
    const Json open = ledger.runs({.states = {"open"}});
    if (choice < 15 || open.array().empty()) {
      static_cast<void>(ledger.begin({lock_}, {.owned = false}));
      return;
    }
    const Run run = ledger.join(open.array()[random_() % open.array().size()]["id"].string());
    const Measurement measurement = item(static_cast<int>(random_() % 8));
    if (choice < 50) {
      run.cache().put(measurement,
                      {fmt::format("{} {}", step % 2 == 0 ? "Jane Roe" : "kept", step)});
    } else if (choice < 72) {
      static_cast<void>(run.cache().get(measurement));
    } else if (choice < 82) {
      run.checkpoint();
    } else if (choice < 96) {
      run.finish({.exit_code = step});
    } else {
      ledger.revoke(run.id(), "doubt");
    }
  }
};

BOOST_AUTO_TEST_CASE(repeating_reordering_and_regrouping_give_the_same_ledger) {
  for (int seed = 0; seed < rounds(12, 400); ++seed) {
    BOOST_TEST_INFO_SCOPE("seed " << seed);
    Cluster cluster(seed);
    const Ledger a = cluster.nodes[0];
    const Ledger b = cluster.nodes[1];
    const Ledger c = cluster.nodes[2];
    const std::string whole = cluster.outlook(cluster.merged({a, b, c}));
    BOOST_REQUIRE(whole != cluster.outlook(a));
    BOOST_REQUIRE(whole == cluster.outlook(cluster.merged({c, a, b})));
    BOOST_REQUIRE(whole == cluster.outlook(cluster.merged({b, b, c, a, c})));
    BOOST_REQUIRE(whole == cluster.outlook(cluster.merged({cluster.merged({c, b}), a})));
    b.merge({a.path(), c.path()});
    a.merge({b.path()});
    BOOST_REQUIRE(whole == cluster.outlook(a));
    BOOST_REQUIRE_EQUAL(b.merge({a.path()})["events"].integer(), 0);
  }
}

BOOST_AUTO_TEST_CASE(syncs_and_compactions_in_any_order_give_what_a_merge_gives) {
  for (int seed = 0; seed < rounds(8, 300); ++seed) {
    BOOST_TEST_INFO_SCOPE("seed " << seed);
    Cluster cluster(seed, true);
    const SharedDirectory directory(cluster.shared());
    const std::string whole = cluster.outlook(cluster.merged(cluster.nodes));
    for (const Ledger& node : cluster.nodes) static_cast<void>(directory.sync(node));
    for (const Ledger& node : cluster.nodes) {
      BOOST_REQUIRE(!directory.sync(node).file);
      BOOST_REQUIRE(whole == cluster.outlook(node));
    }
    BOOST_REQUIRE(whole == cluster.outlook(cluster.fed_from(cluster.shared())));
    BOOST_REQUIRE(directory.compact().skipped.empty());
    BOOST_REQUIRE(whole == cluster.outlook(cluster.fed_from(cluster.shared())));
    BOOST_REQUIRE(!directory.sync(cluster.nodes[0]).file);
  }
}

BOOST_AUTO_TEST_CASE(a_purge_reaches_every_ledger_and_file_in_any_order) {
  for (int seed = 0; seed < rounds(8, 300); ++seed) {
    BOOST_TEST_INFO_SCOPE("seed " << seed);
    Cluster cluster(seed, true);
    // A purge names what it can see. The nodes have sent all, but have not received all.
    for (const Ledger& node : cluster.nodes)
      static_cast<void>(SharedDirectory(cluster.shared()).sync(node));
    const fs::path backup = cluster.backup_of(cluster.nodes[2]);
    BOOST_REQUIRE(!cluster.holders_of("Jane Roe").empty());
    const Ledger purger = cluster.nodes[seed % 3];
    // Half of the purges are told of the directory. The others reach it with a later sync.
    std::vector<fs::path> directories{cluster.shared()};
    if (seed % 2 == 1) {
      static_cast<void>(SharedDirectory(cluster.shared()).sync(purger));
      directories.clear();
    }
    BOOST_REQUIRE(purge(purger, {.matching = "Jane Roe"}, directories, true).remaining.empty());
    cluster.mingle();
    cluster.nodes[0].merge({backup});
    cluster.nodes.push_back(cluster.fed_from(cluster.shared()));
    cluster.mingle();
    BOOST_REQUIRE_EQUAL(cluster.holders_of("Jane Roe"), "");
    const std::string whole = cluster.outlook(purger);
    BOOST_REQUIRE(whole.find("kept") != std::string::npos);
    for (const Ledger& node : cluster.nodes) BOOST_REQUIRE(whole == cluster.outlook(node));
  }
}

BOOST_AUTO_TEST_CASE(a_run_keeps_its_value_when_an_earlier_one_arrives) {
  const Lab lab;
  const FrozenLock lock = lab.freeze();
  const auto pay = [&](const Ledger& ledger, const char* value) {
    const Run run = ledger.begin({lock});
    run.cache().put(item(1), {value});
    run.finish();
  };
  const auto seen_by = [](const Run& run) {
    return run.cache().get(item(1)).value_or(Value{}).bytes;
  };
  pay(Ledger::create(lab / "other.db"), "earlier");
  const Ledger ledger = lab.ledger();
  pay(ledger, "later");
  const Run reader = ledger.begin({lock});
  BOOST_CHECK_EQUAL(seen_by(reader), "later");
  ledger.merge({lab / "other.db"});
  BOOST_CHECK_EQUAL(seen_by(reader), "later");
  BOOST_CHECK_EQUAL(seen_by(ledger.begin({lock})), "earlier");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace runlock::test
