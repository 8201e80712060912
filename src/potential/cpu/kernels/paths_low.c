/* The paths of low degree, unrolled. */
#include "potential/cpu/kernels/path_support.h"

#define TABLE ls_low_paths

#ifdef LS_PORTABLE
#define IS_WANTED(l1, l2, l3) 0
#else
#define IS_WANTED IS_LOW
#endif

#include "generated_paths.h"
