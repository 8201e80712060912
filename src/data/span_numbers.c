/* Decimal text to the nearest double. Reading a data file is mostly this, and strtod() is too slow. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>

#include "base/memory.h"
#include "data/span.h"

enum { MOST_DIGITS = 800, EXACT_DIGITS = 19, LARGEST_EXPONENT = 100000, MOST_FIVES = 27 /* in 63 bits */ };

static bool is_digit(const char *at, const char *end) {
    return at < end && (unsigned char)(*at - '0') < 10;
}

/* Adds eight digits at once, since most files have that many decimals. Returns false unless all are
 * digits. Neighbouring digits are joined within one word: into pairs, then fours, then all eight. */
static bool scan_eight_digits(const char *at, uint64_t *whole) {
    uint64_t word;
    memcpy(&word, at, sizeof word);
    word ^= 0x3030303030303030U;
    if (((word + 0x7676767676767676U) | word) & 0x8080808080808080U) return false;

    word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ffU;
    word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffffU;
    *whole = *whole * 100000000 + ((word * 10000 + (word >> 32)) & 0xffffffffU);
    return true;
}

/* Adds the digits to *whole, which wraps beyond EXACT_DIGITS of them. Returns where they end. */
static const char *scan_digits(const char *at, const char *end, uint64_t *whole) {
    uint64_t sum = *whole;
    for (; is_digit(at, end); at++)
        sum = sum * 10 + (uint64_t)(*at - '0');
    *whole = sum;
    return at;
}

/* Returns where the exponent ends, which is `start` if there is none. Fortran writes D for E, and drops
 * the letter from an exponent of three digits. */
static const char *scan_exponent(const char *start, const char *end, int *exponent) {
    if (start == end || ls_is_blank(*start)) return start;
    const bool has_letter = *start == 'e' || *start == 'E' || *start == 'd' || *start == 'D';
    const char *sign = start + has_letter, *digits = sign + (sign < end && (*sign == '-' || *sign == '+'));

    const char *at = digits;
    int size = 0;
    for (; is_digit(at, end); at++)
        size = size < LARGEST_EXPONENT ? size * 10 + (*at - '0') : size;

    if (at == digits || (!has_letter && at - digits != 3)) return start;
    *exponent = *sign == '-' ? -size : size;
    return at;
}

/* The decimal point is left out, because it is all that strtod() takes from the locale. */
static double round_slowly(ls_span digits, int exponent) {
    char text[MOST_DIGITS + 16];
    size_t length = 0;
    for (const char *at = digits.at; at < digits.end; at++)
        if (*at != '.') text[length++] = *at;
    snprintf(text + length, sizeof text - length, "e%d", exponent);
    return strtod(text, NULL);
}

/* whole / 10^decimals, for a double that was printed in full. It is computed as whole / 5^decimals /
 * 2^decimals. The quotient has over 60 bits, of which the last records whether there was a remainder, so
 * one conversion rounds it correctly. */
static double round_quotient(uint64_t whole, int decimals) {
    uint64_t fives = 1;
    for (int k = 0; k < decimals; k++)
        fives *= 5;
    const int shift = 62 + __builtin_clzll(whole) - __builtin_clzll(fives);
    const __uint128_t scaled = (__uint128_t)whole << shift;
    const uint64_t quotient = (uint64_t)(scaled / fives);
    return ldexp((double)(int64_t)(quotient | ((__uint128_t)quotient * fives != scaled)), -shift - decimals);
}

static double round_long(ls_span digits, uint64_t whole, int exponent) {
    size_t significant = 0;
    for (const char *at = digits.at; at < digits.end; at++)
        significant += *at != '.' && (significant > 0 || *at != '0');
    const bool fits =
        significant > 0 && significant <= EXACT_DIGITS && exponent < 0 && exponent >= -MOST_FIVES;
    return fits ? round_quotient(whole, -exponent) : round_slowly(digits, exponent);
}

static bool take_special(ls_span *rest, ls_span unsigned_part, double sign, double *value) {
    if (ls_span_take_prefix(&unsigned_part, "nan"))
        *value = NAN;
    else if (ls_span_take_prefix(&unsigned_part, "infinity") || ls_span_take_prefix(&unsigned_part, "inf"))
        *value = sign * INFINITY;
    else
        return false;
    *rest = unsigned_part;
    return true;
}

bool ls_span_take_number(ls_span *rest, double *value) {
    static const double tens[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
                                  1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    static const double signs[] = {1, -1};
    const char *end = rest->end;

    if (rest->at == end) return false;
    const bool negative = *rest->at == '-';
    const char *start = rest->at + (negative | (*rest->at == '+'));

    uint64_t whole = 0;
    const char *point = scan_digits(start, end, &whole);
    const bool has_point = point < end && *point == '.';
    const char *after = point + has_point;
    while (has_point && end - after >= 8 && scan_eight_digits(after, &whole))
        after += 8;
    after = scan_digits(after, end, &whole);

    const ptrdiff_t digits = after - start - has_point;
    if (digits == 0) return take_special(rest, (ls_span){start, end}, signs[negative], value);
    if (digits > MOST_DIGITS) return false;

    int exponent = 0;
    rest->at = scan_exponent(after, end, &exponent);
    exponent -= (int)(after - point - has_point);

    /* Where both operands are exact, one operation rounds correctly (Clinger). */
    if (digits > EXACT_DIGITS || whole > (uint64_t)1 << 53 || abs(exponent) >= (int)LS_COUNT(tens))
        *value = round_long((ls_span){start, after}, whole, exponent);
    else
        *value = exponent < 0 ? (double)whole / tens[-exponent] : (double)whole * tens[exponent];
    *value *= signs[negative];
    return true;
}

bool ls_span_to_number(ls_span span, double *value) {
    return ls_span_take_number(&span, value) && span.at == span.end;
}
