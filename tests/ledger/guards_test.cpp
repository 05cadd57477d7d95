// The ways in which SQLite and its wrapper lose data without an error.
#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <runlock/internal/process.hpp>
#include <thread>

#include "lab.hpp"
#include "records/derive.hpp"
#include "sqlite/database.hpp"

namespace runlock::test {

BOOST_AUTO_TEST_SUITE(guards_test)

bool is_locked(const fs::path& file) {
  const Captured probe = capture({.argv = {"/usr/bin/python3", "-Sc",
                                           "import fcntl, sys; fcntl.lockf(open(sys.argv[1], "
                                           "'r+'), fcntl.LOCK_EX | fcntl.LOCK_NB)",
                                           file}},
                                 {}, 1024);
  return probe.errors.find("BlockingIOError") != std::string::npos;
}

BOOST_AUTO_TEST_CASE(checking_a_link_to_the_ledger_keeps_our_locks_on_it) {
  for (const std::string name : {"ledger.db", "ledger.db-shm"}) {
    const Lab lab;
    const FrozenLock lock = lab.freeze();
    const Run run = lab.ledger().begin({lock});
    fs::remove(lab / "prompt.txt");
    fs::create_hard_link(lab / name, lab / "prompt.txt");
    CHECK_HAS(describe(verify({lock})), "it is the ledger");
    BOOST_CHECK(is_locked(lab / name));
  }
}

BOOST_AUTO_TEST_CASE(a_child_keeps_its_rows_after_the_parent_closes) {
  const Lab lab;
  std::optional<Run> run = lab.ledger().begin({lab.freeze()}, {.owned = false});
  std::array<int, 2> ready{};
  std::array<int, 2> closed{};
  BOOST_REQUIRE(::pipe(ready.data()) == 0 && ::pipe(closed.data()) == 0);
  char byte = 0;
  const pid_t child = ::fork();
  if (child == 0) {
    error_of([&] { run->cache().put(item(0), {"before"}); });
    if (::write(ready[1], &byte, 1) != 1 || ::read(closed[0], &byte, 1) != 1) ::_exit(1);
    error_of([&] { run->cache().put(item(1), {"after"}); });
    ::_exit(0);
  }
  BOOST_REQUIRE_EQUAL(::read(ready[0], &byte, 1), 1);
  run.reset();  // With no lock of the child's in its way, this would delete the log.
  BOOST_REQUIRE_EQUAL(::write(closed[1], &byte, 1), 1);
  BOOST_CHECK_EQUAL(wait_for(child), 0);
  BOOST_CHECK_EQUAL(lab.sql("SELECT count(*) FROM cache_entries"), "2");
}

BOOST_AUTO_TEST_CASE(a_failed_transaction_leaves_the_next_one_sound) {
  const Lab lab;
  {
    Database database(lab / "ledger.db", true, current_migrations());
    const auto add = [](Connection& c, const char* name) {
      c.run("INSERT INTO blobs (digest, bytes) VALUES (?, ?)", name, Blob{});
    };
    const auto failing = [&](Connection& c) {
      add(c, "undone");
      throw std::logic_error("stop");
    };
    BOOST_CHECK_THROW(database.write(Durability::kill, failing), std::logic_error);
    database.write(Durability::kill, [&](Connection& c) { add(c, "kept"); });
  }
  BOOST_CHECK_EQUAL(lab.sql("SELECT group_concat(digest) FROM blobs"), "kept");
}

BOOST_AUTO_TEST_CASE(a_backup_has_what_is_still_in_the_log_and_replaces_nothing) {
  const Lab lab;
  const Ledger ledger = lab.ledger();
  const Run run = ledger.begin({lab.freeze()});
  run.cache().put(item(1), {"paid"});
  ledger.backup(lab / "copy.db");
  BOOST_CHECK_EQUAL(lab.sql("SELECT value FROM cache_entries", "copy.db"), "paid");
  CHECK_HAS(error_of([&] { ledger.backup(lab / "copy.db"); }), "exists");
}

BOOST_AUTO_TEST_CASE(the_truth_is_append_only) {
  const Lab lab;
  lab.ledger().begin({lab.freeze()}).cache().put(item(1), {"paid"});
  for (const std::string table : {"events", "blobs", "entries"}) {
    CHECK_HAS(lab.sql("DELETE FROM " + table), "append-only");
    CHECK_HAS(lab.sql("UPDATE " + table + " SET rowid = rowid"), "append-only");
    CHECK_HAS(lab.sql(fmt::format("REPLACE INTO {0} SELECT * FROM {0}", table)), "append-only");
  }
}

BOOST_AUTO_TEST_CASE(values_come_back_whole) {
  const Lab lab;
  const Cache cache = lab.ledger().begin({lab.freeze()}).cache();
  int key = 0;
  for (const std::string& bytes : {std::string(), std::string("a\0b\xff", 4)}) {
    cache.put(item(++key), {bytes});
    BOOST_CHECK(cache.get(item(key)).value_or(Value{"miss"}).bytes == bytes);
  }
}

BOOST_AUTO_TEST_CASE(threads_that_miss_one_key_make_one_call) {
  const Lab lab;
  const Cache cache = lab.ledger().begin({lab.freeze()}).cache();
  std::atomic<int> calls = 0;
  std::atomic<int> answered = 0;
  const auto pay = [&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    return Value{std::to_string(++calls)};
  };
  {
    std::vector<std::jthread> threads(20);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        if (cache.get_or_compute(item(1), pay).value().bytes == "1") ++answered;
      });
    }
  }
  BOOST_CHECK_EQUAL(calls, 1);
  BOOST_CHECK_EQUAL(answered, 20);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace runlock::test
