/* The paths of high degree, unrolled. So many components are live that a vector is one register. */
#define LS_PARTS 1
#include "potential/cpu/kernels/path_support.h"

#define TABLE ls_high_paths

/* With the sanitizers they would take minutes to compile. */
#if LS_BITS == 64 || defined(LS_PORTABLE) || defined(__SANITIZE_ADDRESS__)
#define IS_WANTED(l1, l2, l3) 0
#else
#define IS_WANTED !IS_LOW
#endif

#include "generated_paths.h"
