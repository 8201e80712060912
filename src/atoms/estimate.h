/* The size of a neighbour list, before it is made. */
#ifndef LS_ATOMS_ESTIMATE_H
#define LS_ATOMS_ESTIMATE_H

#include "atoms/frame.h"

/* A smaller frame is searched at once, because a sample would take about as long. */
enum { LS_LEAST_SAMPLED_ATOMS = 20000 };

/* Estimates how many pairs a frame has, from the neighbours of a sample of its atoms. It needs about 70
 * bytes an atom while it runs. Returns 0 for a frame that the search would refuse. */
size_t ls_estimate_pairs(const ls_frame *frame, double cutoff);

#endif
