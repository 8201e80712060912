/* From a network's operations to the calls of its passes. Forward passes walk the list, and reverse passes
 * walk it backwards. Each operation's four passes are written by hand, so there is no tape. */
#ifndef LS_POTENTIAL_PROGRAM_LOWER_H
#define LS_POTENTIAL_PROGRAM_LOWER_H

#include "potential/program/net.h"

/* Sets of passes. */
enum {
    LS_IN_VALUE = 1 << LS_VALUE,
    LS_IN_ADJOINT = 1 << LS_ADJOINT,
    LS_IN_TANGENT = 1 << LS_TANGENT,
    LS_IN_SECOND = 1 << LS_SECOND,
};

typedef struct {
    unsigned results; /* the forward passes whose output is read afterwards */
    unsigned seeds;   /* the reverse passes whose output the caller has set; the others' is zero */
    bool has_gradient;
    bool has_flux;
} ls_wanted;

/* A network of atoms runs VALUE and ADJOINT, and for a gradient then TANGENT and SECOND. A curve runs VALUE
 * and TANGENT, and for a gradient then ADJOINT and SECOND. Calls that nothing wanted depends on are left out,
 * and with no seeds and no other result, all passes but the VALUE.
 *
 * For the heat flux a network runs VALUE, TANGENT and ADJOINT, all in its first half. So it keeps the nodes'
 * tangents for the ADJOINT, which are much smaller than the messages' adjoints. */
ls_status ls_lower(ls_pool *pool, const ls_net *net, ls_wanted wanted, ls_routine *routine);

#endif
