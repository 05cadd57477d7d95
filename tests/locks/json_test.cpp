#include <bit>
#include <cmath>
#include <random>
#include <runlock/core/json.hpp>
#include <runlock/internal/text.hpp>

#include "lab.hpp"

namespace runlock::test {

BOOST_AUTO_TEST_SUITE(json_test)

BOOST_AUTO_TEST_CASE(doubles_are_correctly_rounded) {
  BOOST_CHECK_EQUAL(Json::parse("0.9090909090909091").dump(), "0.9090909090909091");
  std::mt19937_64 random(1);
  for (int i = 0; i < 20000; ++i) {
    const double value =
        i % 2 == 0 ? std::bit_cast<double>(random()) : std::generate_canonical<double, 53>(random);
    if (!std::isfinite(value)) continue;
    BOOST_REQUIRE(Json::parse(fmt::format("{:.17e}", value)).number() == value);
    BOOST_REQUIRE(Json::parse(Json(value).dump()).number() == value);
  }
}

BOOST_AUTO_TEST_CASE(each_style_spells_doubles_as_its_language_does) {
  const Json numbers = Json::parse("[1.0,1e-7,1e21,1e16,100.5,0.00001,-0.0,1.5e300]");
  BOOST_CHECK_EQUAL(numbers.dump(JsonStyle::go),
                    "[1,1e-7,1e+21,10000000000000000,100.5,0.00001,-0,1.5e+300]");
  BOOST_CHECK_EQUAL(numbers.dump(), "[1.0,1e-07,1e+21,1e+16,100.5,1e-05,-0.0,1.5e+300]");
}

BOOST_AUTO_TEST_CASE(integers_are_exact_at_any_size) {
  const std::string text = "[9007199254740993,18446744073709551617,-1180591620717411303425]";
  BOOST_CHECK_EQUAL(Json::parse(text).dump(JsonStyle::go), text);
  BOOST_CHECK_EQUAL(Json::parse(std::string(400, '7')).dump(), std::string(400, '7'));
}

BOOST_AUTO_TEST_CASE(only_the_go_style_escapes_markup) {
  const Json text = Json::parse(R"("a long <b>&\u2028\u00e9\u0001\n\"")");
  BOOST_CHECK_EQUAL(text.dump(JsonStyle::go), R"("a long \u003cb\u003e\u0026\u2028é\u0001\n\"")");
  BOOST_CHECK_EQUAL(text.dump(), "\"a long <b>&\xe2\x80\xa8é\\u0001\\n\\\"\"");
}

BOOST_AUTO_TEST_CASE(keys_sort_by_bytes) {
  BOOST_CHECK_EQUAL(Json::parse(R"({"😀":1,"～":2,"a":3,"Z":4})").dump(),
                    R"({"Z":4,"a":3,"～":2,"😀":1})");
}

BOOST_AUTO_TEST_CASE(doubtful_text_is_refused_with_its_line) {
  const auto error = [](const std::string& text) {
    return error_of([&] { Json::parse(text, "f"); });
  };
  CHECK_HAS(error("{\"a\":1,\n\"a\":2}"), "f:2: duplicate key 'a'");
  CHECK_HAS(error("{} junk"), "more text after");
  CHECK_HAS(error("1e400"), "beyond the range");
  CHECK_HAS(error("[NaN]"), "invalid JSON");
  CHECK_HAS(error("\"\xff\""), "not UTF-8");
  CHECK_HAS(error(R"("\ud800")"), "invalid JSON");
  CHECK_HAS(error("{\n// why\n}"), "f:2: JSON does not allow comments");
  CHECK_HAS(error("[1,"), "ends too soon");
  CHECK_HAS(error(std::string(257, '[') + std::string(257, ']')), "limit-exceeded");
  BOOST_CHECK_EQUAL(error(std::string(256, '[') + std::string(256, ']')), "no error");
  BOOST_CHECK_EQUAL(error("\xef\xbb\xbf{}\r\n"), "no error");
}

BOOST_AUTO_TEST_CASE(what_json_cannot_hold_is_never_written) {
  CHECK_HAS(error_of([] { static_cast<void>(Json(std::nan("")).dump()); }), "NaN");
  CHECK_HAS(error_of([] { static_cast<void>(Json("\xc3").dump()); }), "not valid UTF-8");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace runlock::test
