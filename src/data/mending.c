#include "data/mending.h"

#include <strings.h>

#include "data/span.h"

const char *const ls_mend_flags[LS_MEND_COUNT] = {"--convert-energy", "--convert-forces", "--convert-stress",
                                                  "--convert-length", "--stress-order",   "--negate-forces",
                                                  "--negate-stress"};
const char *const ls_mend_keys[LS_MEND_COUNT] = {"convert_energy", "convert_forces", "convert_stress",
                                                 "convert_length", "stress_order",   "negate_forces",
                                                 "negate_stress"};

const ls_stress_order ls_stress_orders[LS_STRESS_ORDER_COUNT] = {
    {"voigt", "xx,yy,zz,yz,xz,xy"}, {"vasp", "xx,yy,zz,xy,yz,xz"},  {"lammps", "xx,yy,zz,xy,xz,yz"},
    {"upper", "xx,xy,xz,yy,yz,zz"}, {"lower", "xx,xy,yy,xz,yz,zz"},
};

const char *ls_mending_value(const ls_mending *mending, ls_mend mend) {
    if (mend < LS_STRESS_ORDER) return mending->units[mend];
    if (mend == LS_STRESS_ORDER) return mending->stress_order;
    return (mend == LS_NEGATE_FORCES ? mending->negate_forces : mending->negate_stress) ? "true" : NULL;
}

bool ls_mending_equal(const ls_mending *a, const ls_mending *b) {
    for (ls_mend mend = 0; mend < LS_MEND_COUNT; mend++) {
        const char *x = ls_mending_value(a, mend), *y = ls_mending_value(b, mend);
        if (x && y ? strcmp(x, y) != 0 : x != y) return false;
    }
    return true;
}

bool ls_stress_reorder(const char *order, double stress[3][3]) {
    for (size_t k = 0; k < LS_STRESS_ORDER_COUNT; k++)
        if (strcasecmp(order, ls_stress_orders[k].name) == 0) order = ls_stress_orders[k].components;

    const double written[6] = {stress[0][0], stress[1][1], stress[2][2],
                               stress[1][2], stress[0][2], stress[0][1]};
    double mended[3][3];
    bool is_set[3][3] = {{false}};
    ls_span rest = ls_span_of(order);

    for (size_t k = 0; k < 6; k++) {
        const ls_span axes = ls_span_trim(ls_span_take_until(&rest, ','));
        if (ls_span_length(axes) != 2) return false;
        const unsigned a = (unsigned)(axes.at[0] - 'x'), b = (unsigned)(axes.at[1] - 'x');
        if (a > 2 || b > 2 || is_set[a][b]) return false;
        mended[a][b] = mended[b][a] = written[k];
        is_set[a][b] = is_set[b][a] = true;
    }
    if (rest.at < rest.end) return false;

    memcpy(stress, mended, sizeof mended);
    return true;
}

ls_status ls_mend_check(ls_mend mend, const char *value) {
    if (!value) return LS_OK;
    const ls_shown shown = ls_show(ls_span_of(value));
    if (mend < LS_STRESS_ORDER && ls_unit_size((ls_quantity)mend, value) == 0)
        return ls_fail(LS_ERR_INPUT, "unknown unit '%s'; expected %s", shown.text,
                       ls_unit_examples((ls_quantity)mend));
    if (mend == LS_STRESS_ORDER && !ls_stress_reorder(value, (double[3][3]){{0}}))
        return ls_fail(LS_ERR_INPUT,
                       "unknown order '%s'; expected voigt, vasp, lammps, upper, lower, or the six "
                       "components, as in xx,yy,zz,xy,yz,zx",
                       shown.text);
    return LS_OK;
}

ls_status ls_mending_check(const ls_mending *mending) {
    for (ls_mend mend = 0; mend < LS_MEND_COUNT; mend++)
        if (ls_mend_check(mend, ls_mending_value(mending, mend)) != LS_OK)
            return ls_fail_within(LS_ERR_INPUT, "%s", ls_mend_flags[mend]);
    return LS_OK;
}
