/* The device toy's numbers, for both the CPU and a device. */
#ifndef LS_TESTS_DEVICE_TOY_NOISE_H
#define LS_TESTS_DEVICE_TOY_NOISE_H

#ifndef FUNCTION
#define FUNCTION static inline
#endif

FUNCTION unsigned toy_hash(unsigned seed, unsigned index) {
    unsigned x = (seed + 1) * 2654435761U + index * 40503U;
    x = (x ^ x >> 15) * 2246822519U;
    x = (x ^ x >> 13) * 3266489917U;
    return x ^ x >> 16;
}

/* Whole blocks are zero, subnormal in float32, or on any of several levels. Elements differ by 2^24 within.
 */
FUNCTION double toy_noise(unsigned seed, unsigned index) {
    const double sizes[8] = {0, 0x1p-130, 0x1p-52, 0x1p-35, 0x1p-18, 0x1p-10, 0x1p-2, 4};
    const unsigned bits = toy_hash(seed, index);
    return sizes[toy_hash(~seed, index / 256) % 8] * ((double)bits / 0x1p31 - 1) / (double)(1 << bits % 25);
}

#endif
