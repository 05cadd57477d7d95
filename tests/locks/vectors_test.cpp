#include <runlock/core/key.hpp>
#include <runlock/formats/plan.hpp>

#include "lab.hpp"

namespace runlock::test {

BOOST_AUTO_TEST_SUITE(vectors_test)

BOOST_AUTO_TEST_CASE(instrument_locks_match_byte_for_byte) {
  const Json cases = vectors("instrument-locks.json");
  for (const Json& known : cases.array()) {
    const Lab lab;
    for (const auto& [name, content] : known["files"].object()) lab.write(name, content.string());
    const FrozenLock frozen = lab.freeze(known["spec"].string());
    BOOST_CHECK_EQUAL(lab.read("instrument.lock.json"), known["lock"].string());
    BOOST_CHECK_EQUAL(Digest::of(frozen.document).str(), known["digest"].string());
    BOOST_CHECK_EQUAL(lock_text(parse_lock(known["lock"].string())), known["lock"].string());
  }
}

BOOST_AUTO_TEST_CASE(population_keys_match) {
  const Json cases = vectors("population-keys.jsonl");
  for (const Json& known : cases.array()) {
    const Json payload = Json::parse(known["payload_json"].string());
    BOOST_CHECK_EQUAL(payload.dump(JsonStyle::go), known["canonical_payload"].string());
    const Digest key = population_key(known["step"].string(), known["version"].string(),
                                      known["model"].string(), payload_digest(payload));
    BOOST_CHECK_EQUAL(key.str(), known["key"].string());
  }
}

BOOST_AUTO_TEST_CASE(raw_bytes_never_share_a_key_with_json) {
  BOOST_CHECK(raw_payload_digest(R"({"a":1})") != payload_digest(Json::Object{{"a", 1}}));
}

BOOST_AUTO_TEST_CASE(plan_locks_match_byte_for_byte) {
  const Json cases = vectors("plan-locks.json");
  for (const Json& known : cases.array()) {
    const PlanDraft draft =
        draft_plan(known["plan"].string(), "plan", [&](const std::string& name) {
          const Json& image = known["images"][name];
          return ResolvedImage{image["pinned"].string(), image["manifest"].string()};
        });
    const Lab lab;
    BOOST_CHECK_EQUAL(lab.ledger().freeze(draft, lab / "out").digest.hex(),
                      known["sha256"].string());
    BOOST_CHECK_EQUAL(lab.read("out/plan.lock.json"), known["lock"].string());
    BOOST_CHECK_EQUAL(lock_text(parse_plan_lock(known["lock"].string())), known["lock"].string());
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace runlock::test
