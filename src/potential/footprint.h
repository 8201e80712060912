/* Large frames: from what size they are lean, and the refusal of those that cannot fit. */
#ifndef LS_POTENTIAL_FOOTPRINT_H
#define LS_POTENTIAL_FOOTPRINT_H

#include "potential/geometry/graph.h"

/* A frame whose forces would take more than this is lean: LS_LARGE_FRAME_MB, or else `usual`. */
ls_status ls_large_frame_bytes(size_t usual, size_t *bytes);

/* Gives an empty graph the most pairs and edges that the system's could have, and returns the bytes that
 * such a graph would take. If the system has no `pairs` yet, the bytes of a neighbour list are included. */
size_t ls_outline_graph(ls_graph *graph, const ls_model_spec *spec, const ls_system *system);

/* What a frame needs: bytes that grow in proportion to its atoms, and bytes that do not. */
typedef struct {
    size_t atoms, growing_bytes, fixed_bytes;
} ls_footprint;

/* The size that a refusal names, if so many atoms would just fit: with a margin, and to two digits. */
size_t ls_safe_atom_count(double atoms);

/* LS_ERR_MEMORY unless the process can take that, beyond what it holds for frames already. */
ls_status ls_check_memory(ls_footprint need, size_t held_bytes);

#endif
