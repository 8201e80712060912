/* The four passes of each kind of operation. */
#ifndef LS_POTENTIAL_PROGRAM_PASSES_H
#define LS_POTENTIAL_PROGRAM_PASSES_H

#include "potential/program/emitter.h"

/* Adds the operation's calls for the emitter's pass. */
void ls_emit_pass(ls_emitter *emitter, const ls_op *op);

#endif
