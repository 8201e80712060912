/* The sources that mathematics dictates. */
#ifndef LS_POTENTIAL_GENERATOR_EMIT_H
#define LS_POTENTIAL_GENERATOR_EMIT_H

#include <stdio.h>

/* ls_harmonics() and ls_couplings of irreps.h. */
void ls_emit_harmonics(FILE *out);
void ls_emit_couplings(FILE *out);

/* The contractions that kernels/path_template.h needs, for each path, and the table of all paths. */
void ls_emit_paths(FILE *out);

#endif
