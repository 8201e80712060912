#include "potential/wigner.h"

#include <complex.h>
#include <math.h>
#include <stdlib.h>

static double factorial(int n) {
    double product = 1;
    for (int factor = 2; factor <= n; factor++)
        product *= factor;
    return product;
}

/* <l1 m1, l2 m2 | l3 m1 + m2> by Racah's sum, without the factor that depends on the degrees alone. */
static double clebsch_gordan(int l1, int m1, int l2, int m2, int l3) {
    double sum = 0;
    for (int k = 0; k <= l1 + l2 - l3; k++) {
        const int below[] = {k,           l1 + l2 - l3 - k, l1 - m1 - k,
                             l2 + m2 - k, l3 - l2 + m1 + k, l3 - l1 - m2 + k};
        double term = k % 2 ? -1 : 1;
        for (int i = 0; i < 6; i++)
            term = below[i] < 0 ? 0 : term / factorial(below[i]);
        sum += term;
    }

    return sum * sqrt(factorial(l1 + m1) * factorial(l1 - m1) * factorial(l2 + m2) * factorial(l2 - m2) *
                      factorial(l3 + m1 + m2) * factorial(l3 - m1 - m2));
}

/* The share of real component n in complex component m. The phase (-i)^l makes every symbol real. */
static double complex real_to_complex(int l, int m, int n) {
    if (abs(m) != abs(n)) return 0;
    double complex share = m == 0 ? 1 : M_SQRT1_2;
    if (n < 0) share *= m < 0 ? -I : I;
    if (m > 0 && m % 2) share = -share;
    for (int turn = 0; turn < l; turn++)
        share *= -I;
    return share;
}

static double real_entry(int l1, int n1, int l2, int n2, int l3, int n3) {
    double complex sum = 0;
    for (int m1 = -abs(n1); m1 <= abs(n1); m1 += n1 ? 2 * abs(n1) : 1)
        for (int m2 = -abs(n2); m2 <= abs(n2); m2 += n2 ? 2 * abs(n2) : 1)
            if (abs(m1 + m2) == abs(n3))
                sum += real_to_complex(l1, m1, n1) * real_to_complex(l2, m2, n2) *
                       conj(real_to_complex(l3, m1 + m2, n3)) * clebsch_gordan(l1, m1, l2, m2, l3);
    return creal(sum);
}

void ls_wigner_fill(int l1, int l2, int l3, double *symbol) {
    const int seconds = 2 * l2 + 1, thirds = 2 * l3 + 1, count = (2 * l1 + 1) * seconds * thirds;
    double squares = 0;
    for (int i = 0; i < count; i++) {
        symbol[i] =
            real_entry(l1, i / thirds / seconds - l1, l2, i / thirds % seconds - l2, l3, i % thirds - l3);
        squares += symbol[i] * symbol[i];
    }

    for (int i = 0; i < count; i++) {
        const double entry = symbol[i] / sqrt(squares);
        symbol[i] = fabs(entry) < LS_ROUNDING_RESIDUE ? 0 : entry;
    }
}

ls_wigner ls_wigner_3j(int l1, int l2, int l3) {
    double flat[LS_MAX_COMPONENTS * LS_MAX_COMPONENTS * LS_MAX_COMPONENTS] = {0};
    ls_wigner_fill(l1, l2, l3, flat);

    ls_wigner symbol = {0};
    const double *entry = flat;
    for (int a = 0; a <= 2 * l1; a++)
        for (int b = 0; b <= 2 * l2; b++)
            for (int k = 0; k <= 2 * l3; k++)
                symbol.at[a][b][k] = *entry++;
    return symbol;
}
