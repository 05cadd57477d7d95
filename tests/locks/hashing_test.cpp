#include <openssl/sha.h>

#include <boost/test/unit_test.hpp>
#include <random>

#include "lab.hpp"
#include "runlock/internal/sha256.hpp"

namespace runlock::test {

BOOST_AUTO_TEST_SUITE(hashing_test)

std::string by_openssl(std::string_view bytes) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(),
         reinterpret_cast<unsigned char*>(digest.data()));
  return digest;
}

std::string noise(std::mt19937& random, std::size_t size) {
  std::string bytes(size, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random());
  return bytes;
}

BOOST_AUTO_TEST_CASE(every_length_and_alignment_agrees_with_openssl) {
  std::mt19937 random(1);
  const std::string bytes = noise(random, 400);
  for (std::size_t start = 0; start < 33; ++start) {
    for (std::size_t size = 0; size < 330; ++size) {
      const std::string_view part = std::string_view(bytes).substr(start, size);
      BOOST_REQUIRE(Digest::of(part).bytes() == by_openssl(part));
    }
  }
}

BOOST_AUTO_TEST_CASE(two_inputs_in_any_pieces_agree_with_openssl) {
  std::mt19937 random(2);
  const std::string bytes = noise(random, 9000);
  std::array<Sha256, 2> hashes;
  for (int round = 0; round < rounds(2000, 200'000); ++round) {
    const auto any_part = [&] {
      return std::string_view(bytes).substr(random() % 100, random() % 8000);
    };
    const std::array whole{any_part(), any_part()};
    auto rest = whole;
    while (!rest[0].empty() || !rest[1].empty()) {
      const std::size_t both =
          hashes[0].update_with(rest[0].substr(0, random() % 2000), hashes[1], rest[1]);
      for (std::size_t i = 0; i < 2; ++i) {
        const std::string_view alone =
            rest.at(i).substr(both, random() % 4 == 0 ? random() % 200 : 64 * (random() % 3));
        hashes.at(i).update(alone);
        rest.at(i).remove_prefix(both + alone.size());
      }
    }
    BOOST_REQUIRE(hashes[0].so_far().bytes() == by_openssl(whole[0]));
    for (std::size_t i = 0; i < 2; ++i)
      BOOST_REQUIRE(hashes.at(i).finish().bytes() == by_openssl(whole.at(i)));
  }
}

// A space before the text turns the quick reader of entries away.
BOOST_AUTO_TEST_CASE(a_lock_with_any_byte_changed_reads_as_the_json_parser_reads_it) {
  const std::string text = lock_text(
      {"i",
       "v",
       "",
       {{Role::dataset, "a", Digest::of("a"), 10, "json"}, {Role::dataset, "b/é", Digest(), 0}},
       {"b"}});
  const auto outcome = [](const std::string& changed) {
    std::string read;
    const std::string error = error_of([&] { read = lock_text(parse_lock(changed)); });
    return error + read;
  };
  for (std::size_t at = 0; at < text.size(); ++at) {
    for (const char* other :
         {"", "\"", "\\", "\n", "0", "A", "c", ",", "}", "]", "-", "\xff", "\\u0061"}) {
      const std::string changed = std::string(text).replace(at, 1, other);
      BOOST_REQUIRE_EQUAL(outcome(changed), outcome(' ' + changed));
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace runlock::test
