/* Each degree's harmonics come from coupling the degree below with (x, y, z). */
#include <math.h>

#include "potential/generator/emit.h"
#include "potential/wigner.h"

/* A homogeneous polynomial of degree l: at[i][j] multiplies x^i y^j z^(l - i - j). */
typedef struct {
    double at[LS_DEGREES + 1][LS_DEGREES + 1];
} polynomial;

static void add_times_axis(polynomial *sum, const polynomial *p, int l, int axis, double factor) {
    for (int i = 0; i <= l; i++)
        for (int j = 0; i + j <= l; j++)
            sum->at[i + (axis == 0)][j + (axis == 1)] += factor * p->at[i][j];
}

/* From the 2l + 1 harmonics of degree l to those of the next. */
static void raise_degree(int l, const polynomial *lower, polynomial *higher) {
    const ls_wigner symbol = ls_wigner_3j(l, 1, l + 1);
    /* On the polar axis only the middle component is left, with the value sqrt(2l + 1). */
    const double norm = sqrt(2 * l + 3) / (symbol.at[l][1][l + 1] * lower[l].at[0][l]);
    for (int k = 0; k <= 2 * l + 2; k++)
        for (int a = 0; a <= 2 * l; a++)
            for (int axis = 0; axis < 3; axis++)
                add_times_axis(&higher[k], &lower[a], l, axis, norm * symbol.at[a][axis][k]);
}

enum { NO_AXIS = -1 };

/* The polynomial, or its derivative along an axis. */
static void emit_expression(FILE *out, const polynomial *p, int l, int axis) {
    int terms = 0;
    for (int i = 0; i <= l; i++)
        for (int j = 0; i + j <= l; j++) {
            int powers[3] = {i, j, l - i - j};
            const double coefficient = p->at[i][j] * (axis == NO_AXIS ? 1 : powers[axis]--);
            if (fabs(coefficient) < LS_ROUNDING_RESIDUE) continue;

            fprintf(out, "%s%a", terms++ ? " + " : "", coefficient);
            for (int d = 0; d < 3; d++)
                for (int n = 0; n < powers[d]; n++)
                    fprintf(out, " * %c", "xyz"[d]);
        }
    fputs(terms ? ";\n" : "0;\n", out);
}

void ls_emit_harmonics(FILE *out) {
    polynomial harmonics[LS_DEGREES][LS_MAX_COMPONENTS] = {0};
    harmonics[0][0].at[0][0] = 1;
    fputs("LS_LINKED void ls_harmonics(size_t l_max, const double u[3], double *values, double "
          "(*gradients)[3]) {\n"
          "    const double x = u[0], y = u[1], z = u[2];\n",
          out);

    for (int l = 0; l <= LS_MAX_L; l++) {
        if (l > 0) {
            raise_degree(l - 1, harmonics[l - 1], harmonics[l]);
            fprintf(out, "    if (l_max < %d) return;\n", l);
        }
        for (int m = 0; m <= 2 * l; m++) {
            fprintf(out, "    values[%d] = ", l * l + m);
            emit_expression(out, &harmonics[l][m], l, NO_AXIS);
            for (int axis = 0; axis < 3; axis++) {
                fprintf(out, "    gradients[%d][%d] = ", l * l + m, axis);
                emit_expression(out, &harmonics[l][m], l, axis);
            }
        }
    }

    fputs("}\n\n", out);
}
