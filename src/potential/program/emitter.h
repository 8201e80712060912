/* What the operations' passes are written with. It knows which columns of which arrays have been written, so
 * a pass need not say whether it sets or adds, and what is known to be zero costs nothing. */
#ifndef LS_POTENTIAL_PROGRAM_EMITTER_H
#define LS_POTENTIAL_PROGRAM_EMITTER_H

#include "potential/program/net.h"

typedef struct {
    const ls_net *net;
    ls_pass pass;
    bool has_flux;    /* the TANGENT comes before the ADJOINT, whose convolutions read it */
    ls_status status; /* the first failure */
    ls_pool scratch;
    ls_calls calls;
    bool **written; /* [arrays][panels of LS_LANES columns] */
} ls_emitter;

/* The channels of a slice that an operation touches. */
typedef struct {
    ls_slice slice;
    size_t components, width;
} ls_region;

ls_status ls_emitter_start(ls_emitter *emitter, const ls_net *net);

/* Says that the caller of the routine has set an array. */
void ls_emitter_give(ls_emitter *emitter, size_t array);

/* The region's array in a pass, whatever it holds. */
ls_operand ls_emitter_place(const ls_emitter *emitter, ls_region region, ls_pass pass);

/* The same, or an absent operand if it is all zeros. */
ls_operand ls_emitter_read(ls_emitter *emitter, ls_region region, ls_pass pass);

/* The same, but zeros are written out. */
ls_operand ls_emitter_need(ls_emitter *emitter, ls_region region, ls_pass pass);

/* Whether the region's quantity takes part in the present pass. */
bool ls_emitter_has(const ls_emitter *emitter, ls_region region);

/* Makes the region, in some pass, one of a call's outputs. The first decides whether the call accumulates. */
void ls_emitter_write(ls_emitter *emitter, ls_call *call, size_t output, ls_region region, ls_pass pass);

/* Adds the call, over the edges if any operand has a row for each, and else over the rows that they share. */
void ls_emitter_add(ls_emitter *emitter, ls_call call);

#endif
