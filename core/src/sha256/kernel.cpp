#include "sha256/kernel.hpp"

#include <cstdlib>

#ifdef __x86_64__
#include <cpuid.h>
#include <immintrin.h>
#endif

namespace runlock::sha256_kernel {
namespace {

/// The first 32 bits of the fraction of a root of each of the first primes, as FIPS 180-4 defines
/// the constants.
template <std::size_t Count>
consteval std::array<std::uint32_t, Count> roots_of_primes(int degree) {
  std::array<std::uint32_t, Count> fractions{};
  unsigned prime = 1;
  for (std::uint32_t& fraction : fractions) {
    ++prime;
    for (unsigned divisor = 2; divisor < prime; ++divisor) {
      if (prime % divisor != 0) continue;
      ++prime;
      divisor = 1;
    }
    __uint128_t root = 0;
    for (int bit = 36; bit >= 0; --bit) {
      const __uint128_t tried = root | __uint128_t{1} << bit;
      if (tried * tried * (degree == 3 ? tried : 1) <= __uint128_t{prime} << (32 * degree))
        root = tried;
    }
    fraction = static_cast<std::uint32_t>(root);
  }
  return fractions;
}

#ifdef __x86_64__

struct Lane {
  const char* bytes;
  /// The instructions keep the eight working variables in this order.
  __m128i abef;
  __m128i cdgh;
  /// The last sixteen words of the message schedule.
  __m128i words[4];
};

__m128i load(const void* from) { return _mm_loadu_si128(static_cast<const __m128i*>(from)); }

[[gnu::target("sha,sse4.1"), gnu::always_inline]] inline void four_rounds(Lane& lane,
                                                                          std::size_t group) {
  static constexpr auto constants = roots_of_primes<64>(3);
  __m128i& words = lane.words[group % 4];
  if (group < 4) {
    words = _mm_shuffle_epi8(load(lane.bytes + 16 * group),
                             _mm_set_epi64x(0x0c0d0e0f08090a0b, 0x0405060700010203));
  } else {
    const __m128i last = lane.words[(group + 3) % 4];
    const __m128i seventh_back = _mm_alignr_epi8(last, lane.words[(group + 2) % 4], 4);
    words = _mm_sha256msg2_epu32(
        _mm_add_epi32(_mm_sha256msg1_epu32(words, lane.words[(group + 1) % 4]), seventh_back),
        last);
  }
  const __m128i sums = _mm_add_epi32(words, load(&constants[4 * group]));
  lane.cdgh = _mm_sha256rnds2_epu32(lane.cdgh, lane.abef, sums);
  lane.abef = _mm_sha256rnds2_epu32(lane.abef, lane.cdgh, _mm_shuffle_epi32(sums, 0x0e));
}

Lane lane_of(const State& state, const char* bytes) {
  const State ordered{state[5], state[4], state[1], state[0],
                      state[7], state[6], state[3], state[2]};
  return {bytes, load(ordered.data()), load(&ordered[4]), {}};
}

State state_of(const Lane& lane) {
  State ordered{};
  _mm_storeu_si128(reinterpret_cast<__m128i*>(ordered.data()), lane.abef);
  _mm_storeu_si128(reinterpret_cast<__m128i*>(&ordered[4]), lane.cdgh);
  return {ordered[3], ordered[2], ordered[7], ordered[6],
          ordered[1], ordered[0], ordered[5], ordered[4]};
}

void end_block(Lane& lane, __m128i abef, __m128i cdgh) {
  lane.abef = _mm_add_epi32(lane.abef, abef);
  lane.cdgh = _mm_add_epi32(lane.cdgh, cdgh);
  lane.bytes += block_bytes;
}

template <bool HasTwo>
[[gnu::target("sha,sse4.1")]] void compress_lanes(State& one, const char* its_bytes, State& other,
                                                  const char* other_bytes, std::size_t blocks) {
  Lane a = lane_of(one, its_bytes);
  Lane b = lane_of(other, other_bytes);
  for (; blocks > 0; --blocks) {
    const __m128i before[4]{a.abef, a.cdgh, b.abef, b.cdgh};
#pragma GCC unroll 16
    for (std::size_t group = 0; group < 16; ++group) {
      four_rounds(a, group);
      if constexpr (HasTwo) four_rounds(b, group);
    }
    end_block(a, before[0], before[1]);
    if constexpr (HasTwo) end_block(b, before[2], before[3]);
  }
  one = state_of(a);
  if constexpr (HasTwo) other = state_of(b);
}

bool has_instructions() {
  unsigned a = 0;
  unsigned b = 0;
  unsigned c = 0;
  unsigned d = 0;
  return __get_cpuid_count(7, 0, &a, &b, &c, &d) != 0 && (b & bit_SHA) != 0;
}

#else

template <bool>
void compress_lanes(State&, const char*, State&, const char*, std::size_t) {
  std::abort();
}
bool has_instructions() { return false; }

#endif

}  // namespace

State initial_state() { return roots_of_primes<8>(2); }

bool is_available() {
  static const bool available =
      std::getenv("RUNLOCK_OPENSSL_SHA256") == nullptr && has_instructions();
  return available;
}

void compress(State& state, const char* bytes, std::size_t blocks) {
  compress_lanes<false>(state, bytes, state, bytes, blocks);
}

void compress_two(State& one, const char* its_bytes, State& other, const char* other_bytes,
                  std::size_t blocks) {
  compress_lanes<true>(one, its_bytes, other, other_bytes, blocks);
}

}  // namespace runlock::sha256_kernel
