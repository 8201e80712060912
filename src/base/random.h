/* Random numbers that are the same on every machine: the Mersenne Twister MT19937, as torch seeds it. */
#ifndef LS_BASE_RANDOM_H
#define LS_BASE_RANDOM_H

#include <stddef.h>
#include <stdint.h>

enum { LS_RANDOM_WORDS = 624 };

typedef struct {
    uint32_t words[LS_RANDOM_WORDS];
    uint32_t next;
} ls_random;

/* Like torch, uses the low 32 bits of the seed. */
void ls_random_seed(ls_random *random, uint64_t seed);

/* A seed for the stream numbered `stream`, unrelated to those of nearby seeds and streams. */
uint64_t ls_random_derive(uint64_t seed, uint64_t stream);

uint32_t ls_random_bits(ls_random *random);
double ls_random_uniform(ls_random *random); /* in [0, 1) */
double ls_random_normal(ls_random *random);

/* Fills order[count] with the permutation that torch.randperm draws. */
void ls_random_permutation(ls_random *random, size_t count, size_t *order);

#endif
