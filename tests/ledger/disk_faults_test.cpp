#include <fcntl.h>
#include <sys/file.h>

#include "failing_disk.hpp"
#include "lab.hpp"

namespace runlock::test {

BOOST_AUTO_TEST_SUITE(disk_faults_test)

using Mishap = FailingDisk::Mishap;

struct Acknowledged {
  std::set<std::string> begun;
  std::set<std::string> finished;
  std::map<std::string, std::size_t> entries;
  bool revoked = false;
};

/// Two runs on a new ledger; the second is served by the first, which is then revoked.
void campaign(const fs::path& path, const FrozenLock& lock, Acknowledged& told) {
  const Ledger ledger = Ledger::create(path);
  std::string first;
  for (int round = 0; round < 2; ++round) {
    const Run run = ledger.begin({lock});
    told.begun.insert(run.id());
    if (round == 0) first = run.id();
    for (int key = 0; key < 3 + round; ++key) {
      bool paid = false;
      const Attempt answer = run.cache().get_or_compute(item(key), [&] {
        paid = true;
        return Value{std::string(3000, 'a')};
      });
      BOOST_REQUIRE_EQUAL(answer.value().bytes.size(), 3000U);
      if (paid && answer.warning().empty()) ++told.entries[run.id()];
      if (key == 1) run.checkpoint();
    }
    run.finish();
    told.finished.insert(run.id());
  }
  ledger.revoke(first, "doubt");
  told.revoked = true;
}

void require_kept(const fs::path& path, Acknowledged& told, Mishap mishap) {
  const Ledger ledger = Ledger::create(path);
  const Json audit = ledger.audit();
  BOOST_REQUIRE_MESSAGE(audit["pass"].boolean(), audit.dump());
  for (const std::string& id : told.begun) {
    const Json run = ledger.show(id);
    if (told.finished.contains(id)) BOOST_REQUIRE_EQUAL(run["state"].string(), "closed");
    if (mishap != Mishap::power_loss || run["state"] == "closed") {
      BOOST_REQUIRE_GE(run["cache"]["written"].integer(), told.entries[id]);
    }
    if (run["state"] != "closed") BOOST_REQUIRE(run["attribution"] != "valid");
  }
  if (told.revoked) BOOST_REQUIRE_GE(ledger.count_runs({.attributions = {"invalid"}}), 1U);
}

void strike_each_call_in_turn(Mishap mishap) {
  const Lab lab;
  const FrozenLock lock = lab.freeze();
  int at = 0;
  for (bool struck = true; struck; ++at) {
    BOOST_TEST_INFO_SCOPE("call " << at);
    const fs::path path = lab / std::to_string(at) / "ledger.db";
    Acknowledged told;
    {
      const FailingDisk disk(mishap, at);
      const std::string error = error_of([&] { campaign(path, lock, told); });
      struck = FailingDisk::struck();
      BOOST_REQUIRE_MESSAGE(error == "no error" || (struck && error.starts_with("io: ")), error);
    }
    require_kept(path, told, mishap);
    fs::remove_all(path.parent_path());
  }
  BOOST_CHECK_GT(at, 200);
}

BOOST_AUTO_TEST_CASE(one_failed_write_or_sync_loses_nothing_acknowledged) {
  strike_each_call_in_turn(Mishap::error);
}

BOOST_AUTO_TEST_CASE(a_full_disk_loses_nothing_acknowledged) {
  strike_each_call_in_turn(Mishap::full);
}

BOOST_AUTO_TEST_CASE(power_loss_keeps_events_and_the_entries_of_closed_runs) {
  strike_each_call_in_turn(Mishap::power_loss);
}

// The guard against SQLite's race between a writer and a checkpoint, which no test can time.
BOOST_AUTO_TEST_CASE(the_log_is_only_written_under_the_write_lock) {
  const Lab lab;
  const FrozenLock lock = lab.freeze();
  const FailingDisk disk(Mishap::error, INT32_MAX);
  int held = 0;
  int unheld = 0;
  FailingDisk::on_log_write([&] {
    const Descriptor file(::open((lab / "ledger.db-lock").c_str(), O_RDONLY));
    ++(::flock(file.get(), LOCK_EX | LOCK_NB) == 0 ? unheld : held);
  });
  Acknowledged told;
  campaign(lab / "ledger.db", lock, told);
  lab.ledger().prune({.instrument = "judge"}, true);
  BOOST_CHECK_GT(held, 0);
  BOOST_CHECK_EQUAL(unheld, 0);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace runlock::test
