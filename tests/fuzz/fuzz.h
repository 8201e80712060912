/* What the fuzz targets share. */
#ifndef LS_TESTS_FUZZ_H
#define LS_TESTS_FUZZ_H

#include <stddef.h>
#include <stdint.h>

#include "data/dataset.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

#define require(condition) ((condition) ? (void)0 : broken(#condition, __FILE__, __LINE__))
_Noreturn void broken(const char *condition, const char *file, int line);

/* Whether a parser took its input. It may refuse one, but only as bad input. */
bool accepted(ls_status status);

/* The path of a file in memory that holds the bytes until the next call. */
const char *file_of(const void *bytes, size_t size);

/* Touches everything in every frame, and requires what the rest of the program relies on. */
void visit_frames(const ls_dataset *dataset);

/* Reads the bytes as a file, with any others beside it that follow as "--member--NAME", a line end and their
 * bytes. If nothing comes before the first of those, it reads their folder. */
void read_members(const uint8_t *bytes, size_t size);

#endif
