#include <runlock/core/verify.hpp>

#include "lab.hpp"

namespace runlock::test {

BOOST_AUTO_TEST_SUITE(callbacks_test)

FrozenLock lock_of(const Lab& lab, const Spec& spec, const Extractors& extractors = {}) {
  const FreezeOptions options{.lock_path = lab / "a.lock.json", .extractors = extractors};
  return load_lock(lab.ledger().freeze(draft_lock(spec, options), options).path);
}

std::string gate(const Findings& findings) {
  const auto first = first_error(findings);
  return first ? std::string(name_of(first->kind)) : "pass";
}

BOOST_AUTO_TEST_CASE(an_extractor_decides_what_counts) {
  const Lab lab;
  lab.write("f", "abcdef");
  const Extractors head{{"head", [](const ExtractorInput& input) {
                           return std::string(input.bytes.substr(0, input.argument.size()));
                         }}};
  const FrozenLock lock =
      lock_of(lab, {"i", "v", "", {{.path = "f", .extractor = "head:..."}}}, head);
  lab.write("f", "abcxyz");
  BOOST_CHECK_EQUAL(gate(verify({lock}, {.extractors = head})), "pass");
  BOOST_CHECK_EQUAL(gate(verify({lock})), "extractor-missing");
  const Extractors broken{
      {"head", [](const auto&) -> std::string { throw std::logic_error("no"); }}};
  BOOST_CHECK_EQUAL(gate(verify({lock}, {.extractors = broken})), "extractor-failed");
  lab.write("f", "abd");
  BOOST_CHECK_EQUAL(gate(verify({lock}, {.extractors = head})), "drift");
}

BOOST_AUTO_TEST_CASE(a_resolver_is_asked_at_every_check) {
  const Lab lab;
  lab.write("f", "");
  std::string model = "a";
  const Bracket bracket({lock_of(lab, {"i", "v", "", {{.path = "f"}}, {{"model", "a"}}})},
                        {.resolvers = {[&] {
                           return Dimensions{{"model", model}};
                         }}});
  BOOST_CHECK_EQUAL(gate(bracket.before()), "pass");
  model = "b";
  BOOST_CHECK_EQUAL(gate(bracket.after()), "dimension-drift");
}

BOOST_AUTO_TEST_CASE(an_exception_from_progress_cancels_the_check) {
  const Lab lab;
  const CheckOptions cancelling{.progress = [](auto, auto) { throw std::logic_error("stop"); }};
  BOOST_CHECK_THROW(verify({lab.freeze()}, cancelling), std::logic_error);
}

BOOST_AUTO_TEST_CASE(a_check_of_nothing_never_passes) {
  CHECK_HAS(error_of([] { verify({}); }), "at least one lock");
  CHECK_HAS(error_of([] { verify({FrozenLock()}); }), "load_lock");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace runlock::test
