#include "base/random.h"

#include <math.h>

#include "base/elementary.h"

void ls_random_seed(ls_random *random, uint64_t seed) {
    uint32_t word = (uint32_t)seed;
    for (uint32_t i = 0; i < LS_RANDOM_WORDS; i++) {
        random->words[i] = word;
        word = 1812433253U * (word ^ (word >> 30)) + i + 1;
    }
    random->next = 0;
}

/* SplitMix64's output function. */
static uint64_t scramble(uint64_t x) {
    x += 0x9e3779b97f4a7c15U;
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9U;
    x = (x ^ (x >> 27)) * 0x94d049bb133111ebU;
    return x ^ (x >> 31);
}

uint64_t ls_random_derive(uint64_t seed, uint64_t stream) {
    return scramble(scramble(seed) + stream);
}

uint32_t ls_random_bits(ls_random *random) {
    uint32_t *words = random->words;
    const uint32_t at = random->next;
    random->next = (at + 1) % LS_RANDOM_WORDS;
    const uint32_t joined = (words[at] & 0x80000000U) | (words[random->next] & 0x7fffffffU);
    words[at] = words[(at + 397) % LS_RANDOM_WORDS] ^ (joined >> 1) ^ (joined & 1 ? 0x9908b0dfU : 0);

    uint32_t bits = words[at];
    bits ^= bits >> 11;
    bits ^= (bits << 7) & 0x9d2c5680U;
    bits ^= (bits << 15) & 0xefc60000U;
    return bits ^ (bits >> 18);
}

double ls_random_uniform(ls_random *random) {
    const uint64_t high = ls_random_bits(random);
    const uint64_t low = ls_random_bits(random);
    return (double)((high << 32 | low) >> 11) * 0x1p-53;
}

/* Box and Muller's transform. */
double ls_random_normal(ls_random *random) {
    const double radius = sqrt(-2 * ls_ln(1 - ls_random_uniform(random)));
    double sine, cosine;
    ls_sincospi(2 * ls_random_uniform(random), &sine, &cosine);
    return radius * cosine;
}

void ls_random_permutation(ls_random *random, size_t count, size_t *order) {
    for (size_t i = 0; i < count; i++)
        order[i] = i;

    for (size_t i = 0; i + 1 < count; i++) {
        const size_t other = i + ls_random_bits(random) % (count - i), kept = order[i];
        order[i] = order[other];
        order[other] = kept;
    }
}
