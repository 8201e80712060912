/* Mending a file's labels as they are read: their units, their signs and the order of the stress. */
#ifndef LS_DATA_MENDING_H
#define LS_DATA_MENDING_H

#include <stdbool.h>
#include <stddef.h>

#include "atoms/units.h"
#include "base/status.h"

/* The first four are in the order of ls_quantity. */
typedef enum {
    LS_CONVERT_ENERGY,
    LS_CONVERT_FORCES,
    LS_CONVERT_STRESS,
    LS_CONVERT_LENGTH,
    LS_STRESS_ORDER,
    LS_NEGATE_FORCES,
    LS_NEGATE_STRESS,
    LS_MEND_COUNT
} ls_mend;

/* How each is spelt on the command line, and under `lockstep` in a config. */
extern const char *const ls_mend_flags[LS_MEND_COUNT], *const ls_mend_keys[LS_MEND_COUNT];

/* What the user has said of the files. Zeroed, it changes nothing. Each unit is that of one quantity alone:
 * converting the energy leaves the forces as they are. */
typedef struct {
    const char *units[LS_QUANTITY_COUNT]; /* that the file is in, or NULL */
    const char *stress_order;             /* or NULL */
    bool negate_forces, negate_stress;
} ls_mending;

/* The value as the user gave it, "true" for a switch that is on, or NULL. */
const char *ls_mending_value(const ls_mending *mending, ls_mend mend);

bool ls_mending_equal(const ls_mending *a, const ls_mending *b);

/* LS_ERR_INPUT for an unknown unit or order, which may be NULL. The message does not name the option. */
ls_status ls_mend_check(ls_mend mend, const char *value);

/* The same for every option, in a message that names its flag. */
ls_status ls_mending_check(const ls_mending *mending);

/* The orders in which programs write the six components of a stress. The first is ours, and ASE's. */
typedef struct {
    const char *name, *components;
} ls_stress_order;

enum { LS_STRESS_ORDER_COUNT = 5 };
extern const ls_stress_order ls_stress_orders[LS_STRESS_ORDER_COUNT];

/* Mends a stress whose six numbers were in `order`, and were taken for xx yy zz yz xz xy. The order is a
 * name from above, or the components with commas. Returns false, and changes nothing, for anything else. */
bool ls_stress_reorder(const char *order, double stress[3][3]);

#endif
