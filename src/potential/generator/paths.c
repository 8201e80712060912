/* The sparse contractions of each tensor-product path, written out term by term. */
#include <math.h>
#include <string.h>

#include "potential/generator/emit.h"
#include "potential/wigner.h"

/* irreps.h explains the matrix A and its slots. */
typedef struct {
    int l1, l2, l3;
    int slot_count, entry_count;
    struct ls_coupling_entry entries[LS_MAX_COMPONENTS * LS_MAX_COMPONENTS];
    double slots[LS_MAX_COMPONENTS * LS_MAX_COMPONENTS][LS_MAX_COMPONENTS]; /* [slot][b] */
} path;

static bool same_row(const double *a, const double *b) {
    for (int i = 0; i < LS_MAX_COMPONENTS; i++)
        if (fabs(a[i] - b[i]) > LS_ROUNDING_RESIDUE) return false;
    return true;
}

static int find_or_add_slot(path *p, const double row[LS_MAX_COMPONENTS]) {
    for (int slot = 0; slot < p->slot_count; slot++)
        if (same_row(row, p->slots[slot])) return slot;
    memcpy(p->slots[p->slot_count], row, sizeof *p->slots);
    return p->slot_count++;
}

static path make_path(int l1, int l2, int l3) {
    const ls_wigner symbol = ls_wigner_3j(l1, l2, l3);
    path p = {.l1 = l1, .l2 = l2, .l3 = l3};
    static const double zeros[LS_MAX_COMPONENTS];

    for (int k = 0; k <= 2 * l3; k++)
        for (int a = 0; a <= 2 * l1; a++) {
            double row[LS_MAX_COMPONENTS] = {0};
            for (int b = 0; b <= 2 * l2; b++)
                row[b] = sqrt(2 * l3 + 1) * symbol.at[a][b][k];
            if (!same_row(row, zeros))
                p.entries[p.entry_count++] = (struct ls_coupling_entry){k, a, find_or_add_slot(&p, row)};
        }
    return p;
}

static void for_each_path(FILE *out, void (*emit)(FILE *, const path *)) {
    for (int l1 = 0; l1 <= LS_MAX_L; l1++)
        for (int l2 = 0; l2 <= LS_MAX_L; l2++)
            for (int l3 = 0; l3 <= LS_MAX_L; l3++)
                if (ls_degrees_couple((size_t)l1, (size_t)l2, (size_t)l3)) {
                    const path p = make_path(l1, l2, l3);
                    emit(out, &p);
                }
}

static void emit_coupling(FILE *out, const path *p) {
    fprintf(out, "    [%d][%d][%d] = {%d, %d, (const double[]){", p->l1, p->l2, p->l3, p->slot_count,
            p->entry_count);
    for (int slot = 0; slot < p->slot_count; slot++)
        for (int b = 0; b <= 2 * p->l2; b++)
            fprintf(out, "%a, ", p->slots[slot][b]);
    fputs("}, (const struct ls_coupling_entry[]){", out);
    for (const struct ls_coupling_entry *e = p->entries; e < p->entries + p->entry_count; e++)
        fprintf(out, "{%d, %d, %d}, ", e->k, e->a, e->slot);
    fputs("}},\n", out);
}

void ls_emit_couplings(FILE *out) {
    fputs("const ls_coupling ls_couplings[LS_DEGREES][LS_DEGREES][LS_DEGREES] = {\n", out);
    for_each_path(out, emit_coupling);
    fputs("};\n", out);
}

/* y += A x, or y += A^T x */
static void emit_product(FILE *out, const path *p, bool transposed) {
    fprintf(out, "LS_INLINE void %s(const ls_real *slots, const ls_vec *x, ls_vec *y) {\n",
            transposed ? "add_transposed" : "add_coupled");
    for (const struct ls_coupling_entry *e = p->entries; e < p->entries + p->entry_count; e++)
        fprintf(out, "    ADD_SCALED(y[%d], slots[%d], x[%d]);\n", transposed ? e->a : e->k, e->slot,
                transposed ? e->k : e->a);
    fputs("}\n", out);
}

/* y[b] += the derivative of m . A x by Y[b] */
static void emit_harmonic_adjoint(FILE *out, const path *p) {
    fputs("LS_INLINE void add_harmonic_adjoint(const ls_vec *x, const ls_vec *m, ls_vec *y) {\n", out);
    for (const struct ls_coupling_entry *e = p->entries; e < p->entries + p->entry_count; e++)
        for (int b = 0; b <= 2 * p->l2; b++)
            if (p->slots[e->slot][b] != 0)
                fprintf(out, "    ADD_SCALED_PRODUCT(y[%d], %a, x[%d], m[%d]);\n", b, p->slots[e->slot][b],
                        e->a, e->k);
    fputs("}\n", out);
}

static void emit_kernels(FILE *out, const path *p) {
    fprintf(out, "\n#if IS_WANTED(%d, %d, %d)\n", p->l1, p->l2, p->l3);
    fprintf(out, "#define L1 %d\n#define L2 %d\n#define L3 %d\n", p->l1, p->l2, p->l3);
    emit_product(out, p, false);
    emit_product(out, p, true);
    emit_harmonic_adjoint(out, p);
    fputs("#include \"potential/cpu/kernels/path_template.h\"\n#undef L1\n#undef L2\n#undef L3\n#endif\n",
          out);
}

static void emit_table_entry(FILE *out, const path *p) {
    fprintf(out, "#if IS_WANTED(%d, %d, %d)\n    ENTRY(%d, %d, %d),\n#endif\n", p->l1, p->l2, p->l3, p->l1,
            p->l2, p->l3);
}

void ls_emit_paths(FILE *out) {
    for_each_path(out, emit_kernels);
    fputs("\nconst TABLE LS_KERNEL(TABLE) = {{\n    [LS_MAX_L][0][0] = {NULL}, /* no path: keeps the list "
          "from being empty */\n",
          out);
    for_each_path(out, emit_table_entry);
    fputs("}};\n", out);
}
