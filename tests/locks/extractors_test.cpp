#include <runlock/formats/extractors.hpp>

#include "lab.hpp"

namespace runlock::test {

BOOST_AUTO_TEST_SUITE(extractors_test)

std::string extract(const std::string& extractor, const std::string& text) {
  const auto colon = extractor.find(':');
  const std::string argument = colon == std::string::npos ? "" : extractor.substr(colon + 1);
  return builtin_extractors().at(extractor.substr(0, colon))({text, argument, "f"});
}

// Locks hold digests of these outputs. Add cases; never change one.
BOOST_AUTO_TEST_CASE(output_is_pinned) {
  const Json cases = vectors("extractors.jsonl");
  for (const Json& known : cases.array()) {
    for (const Json& input : known["inputs"].array()) {
      BOOST_CHECK_EQUAL(extract(known["extractor"].string(), input.string()),
                        known["output"].string());
    }
  }
}

BOOST_AUTO_TEST_CASE(yaml_keeps_apart_all_that_some_reader_tells_apart) {
  std::map<std::string, std::string> seen;
  for (const std::string text : {"1",
                                 "'1'",
                                 "1.0",
                                 "1.00",
                                 "01",
                                 "0o1",
                                 "0x1",
                                 "1e0",
                                 "+1",
                                 "1_0",
                                 "10",
                                 "1:0",
                                 "60",
                                 "no",
                                 "'no'",
                                 "No",
                                 "false",
                                 "n",
                                 "'n'",
                                 "~",
                                 "null",
                                 "'null'",
                                 "''",
                                 "[]",
                                 "{}",
                                 "[[]]",
                                 "f",
                                 "!function f",
                                 "!other f",
                                 "!!str 1",
                                 "2026-01-01",
                                 "'2026-01-01'",
                                 "[a, b]",
                                 "[b, a]",
                                 "{1: a}",
                                 "{'1': a}",
                                 "|\n  f\n",
                                 "{plain: '1'}",
                                 "0.1",
                                 "0.10000000000000001",
                                 "9007199254740992",
                                 "9007199254740993"}) {
    const auto [first, fresh] = seen.emplace(extract("yaml", "k: " + text), text);
    BOOST_CHECK_MESSAGE(fresh, text << " is taken for " << first->second);
  }
}

BOOST_AUTO_TEST_CASE(toml_keeps_types_apart) {
  std::set<std::string> seen;
  for (const std::string text :
       {"1", "1.0", "'1'", "true", "'true'", "inf", "-inf", "{float='inf'}", "2026-01-01",
        "'2026-01-01'", "2026-01-01T00:00:00", "2026-01-01T00:00:00Z",
        "2026-01-01T00:00:00+01:00"}) {
    BOOST_CHECK_MESSAGE(seen.insert(extract("toml", "k = " + text)).second, text);
  }
}

BOOST_AUTO_TEST_CASE(errors_name_the_file_and_line) {
  const auto error = [](const std::string& extractor, const std::string& text) {
    return error_of([&] { extract(extractor, text); });
  };
  CHECK_HAS(error("yaml", "a: 1\nb: 2\na: 3\n"), "f:3: duplicate key 'a'");
  CHECK_HAS(error("yaml:/b", "a: {x: 1, x: 2}\nb: 2\n"), "f:1: duplicate key 'x'");
  for (const char* twice :
       {"yes: a\ntrue: b", "'on': a\non: b", "1: a\ntrue: b", "10: a\n010: b"}) {
    CHECK_HAS(error("yaml", twice), "duplicate key");
  }
  CHECK_HAS(error("yaml", "<<: !a {t: 0}"), "without a tag");
  CHECK_HAS(error("yaml", "// why\na: 1\n"), "f:1: ");
  CHECK_HAS(error("yaml", "a:\u00a01\nb: 2\n"), "no-break space");
  CHECK_HAS(error("jsonl", "1\n\ufeff 2\n"), "f:2: a byte order mark");
  CHECK_HAS(error("yaml", "a: 'open\n"), "f:2:");
  CHECK_HAS(error("yaml", "a:\n\tb: 1\n"), "not tabs");
  CHECK_HAS(error("yaml", "```yaml\na: 1\n```\n"), "code fence");
  CHECK_HAS(error("yaml", "a: &a [*a]\n"), "no complete anchor");
  CHECK_HAS(error("yaml:/a", "a: 1\n---\na: 2\n"), "2 documents");
  CHECK_HAS(error("json", "{\"a\":1,\n\"a\":1}"), "f:2: duplicate key");
  CHECK_HAS(error("jsonl", "1\n\n{\n"), "f:3:");
  CHECK_HAS(error("toml", "a = 1\na = 2\n"), "f:2:");
  CHECK_HAS(error("text", "\xff\xfex"), "UTF-16");
  CHECK_HAS(error("json:/a/01", R"({"a":[1,2]})"), "nothing at /a/01");
  CHECK_HAS(error("toml:/b", "a = 1"), "nothing at /b");
  CHECK_HAS(error("yaml:a", "a: 1"), "must start with /");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace runlock::test
