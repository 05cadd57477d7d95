#include <unistd.h>

#include <runlock/internal/process.hpp>

#include "failing_disk.hpp"
#include "lab.hpp"
#include "records/derive.hpp"
#include "sqlite/database.hpp"

namespace runlock::test {

BOOST_AUTO_TEST_SUITE(migrations_test)

/// The released migrations and one more, which cannot be applied twice.
void upgrade(const Lab& lab) {
  std::vector<std::string_view> all(released_migrations().begin(), released_migrations().end());
  all.emplace_back("CREATE TABLE later (n); INSERT INTO later VALUES (1);");
  Database(lab / "ledger.db", false, {all, derive_all})
      .write(Durability::power_loss, [](Connection&) {});
}

void fill(const Lab& lab) {
  const Run run = lab.ledger().begin({lab.freeze()});
  run.cache().put(item(1), {"paid"});
  run.finish();
}

void require_upgraded_once(const Lab& lab) {
  BOOST_REQUIRE_EQUAL(lab.sql("SELECT count(*) FROM later"), "1");
  BOOST_REQUIRE_EQUAL(lab.sql("SELECT attribution FROM runs"), "valid");
  BOOST_REQUIRE_EQUAL(lab.sql("SELECT value FROM cache_entries WHERE NOT quarantined"), "paid");
}

BOOST_AUTO_TEST_CASE(an_interrupted_upgrade_is_whole_or_has_not_happened) {
  const std::string released = std::to_string(released_migrations().size());
  int undone = 0;
  bool struck = true;
  for (int at = 0; struck; ++at) {
    const Lab lab;
    fill(lab);
    {
      const FailingDisk disk(FailingDisk::Mishap::power_loss, at);
      error_of([&] { upgrade(lab); });
      struck = FailingDisk::struck();
    }
    if (lab.sql("PRAGMA user_version") == released) {
      ++undone;
      CHECK_HAS(lab.sql("SELECT * FROM later"), "no such table");
      BOOST_REQUIRE(lab.ledger().audit()["pass"].boolean());
    }
    upgrade(lab);
    require_upgraded_once(lab);
  }
  BOOST_CHECK_GT(undone, 10);
}

BOOST_AUTO_TEST_CASE(concurrent_upgrades_apply_it_once) {
  const Lab lab;
  fill(lab);
  std::vector<pid_t> children;
  for (int i = 0; i < 12; ++i) {
    if (children.emplace_back(::fork()) != 0) continue;
    ::_exit(error_of([&] { upgrade(lab); }) == "no error" ? 0 : 1);
  }
  for (const pid_t child : children) BOOST_CHECK_EQUAL(wait_for(child), 0);
  require_upgraded_once(lab);
}

BOOST_AUTO_TEST_CASE(a_newer_ledger_is_refused_untouched) {
  const Lab lab;
  fill(lab);
  upgrade(lab);
  const std::string before = lab.read("ledger.db");
  CHECK_HAS(error_of([&] { static_cast<void>(lab.ledger()); }), "upgrade runlock");
  BOOST_CHECK(lab.read("ledger.db") == before);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace runlock::test
