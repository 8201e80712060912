/* Words for arithmetic that is compiled twice: here, and as part of a device's kernels, whose preamble
 * defines them anew. Such text keeps to what C11, CUDA and OpenCL C 1.2 share: no compound literals, no
 * static data inside functions, and no pointers but to its caller's variables, or marked LS_GLOBAL. */
#ifndef LS_BASE_FORMULA_H
#define LS_BASE_FORMULA_H

#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define LS_FORMULA static inline
#define LS_LINKED /* a formula that has a source file of its own here */
#define LS_TABLE static const
#define LS_GLOBAL

static inline double ls_double_of_bits(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

#endif
