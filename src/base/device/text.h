/* Builds kernel text from headers that the CPU compiles too, as base/formula.h describes. */
#ifndef LS_BASE_DEVICE_TEXT_H
#define LS_BASE_DEVICE_TEXT_H

#include "base/text.h"
#include "lockstep/dtype.h"

/* Adds the words of base/formula.h and base/simd.h, and the functions of base/elementary.h. */
void ls_kernel_text_start(ls_text *text, ls_dtype of_vectors);

/* Says what an ls_real is from here on. */
void ls_kernel_text_set_precision(ls_text *text, ls_dtype of_vectors);

/* Adds some files' text without their #include lines, so each must come after what it includes. */
void ls_kernel_text_add(ls_text *text, const char *const *files, size_t count);

#endif
