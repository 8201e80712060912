#include "potential/program/routines.h"

#include "potential/program/lower.h"

static const ls_wanted for_forces = {.results = LS_IN_VALUE, .seeds = LS_IN_ADJOINT};

static ls_status take(ls_pool *pool, ls_net *net, ls_wanted wanted, ls_routine *routine) {
    const ls_status status = ls_lower(pool, net, wanted, routine);
    ls_net_release(net);
    return status;
}

ls_status ls_routines_take(ls_pool *pool, ls_net *net, ls_routines *routines) {
    const ls_wanted for_training = {LS_IN_VALUE | LS_IN_TANGENT, LS_IN_ADJOINT | LS_IN_SECOND,
                                    .has_gradient = true};
    const ls_wanted for_flux = {LS_IN_VALUE, LS_IN_ADJOINT, .has_flux = true};

    net->status = ls_lower(pool, net, for_forces, &routines->forces);
    if (routines->forces.convolves) net->status = ls_lower(pool, net, for_flux, &routines->flux);
    net->status = ls_lower_features(pool, net, &routines->features);
    return take(pool, net, for_training, &routines->training);
}

ls_status ls_routines_take_tabulated(ls_pool *pool, ls_net *net, ls_routines *routines) {
    return take(pool, net, for_forces, &routines->tabulated);
}

ls_status ls_routines_take_two_body(ls_pool *pool, ls_net *net, ls_routines *routines) {
    return take(pool, net, (ls_wanted){.results = LS_IN_TANGENT}, &routines->two_body);
}
