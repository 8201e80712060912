/* Other programs' model files, whole. An input that starts with PK is the file. Few changes to one
 * would get past its checksums, so any other input is a list of edits to a member of a fixture: fixture,
 * member, and then any number of: offset (3 bytes), count dropped, count put in, those bytes.
 *
 * The edited members are handed over in place of the file's, by the linker's --wrap. Zipping and unzipping
 * them would take longer than all the rest, and only ever show the zip reader a sound archive. */
#ifndef LS_TESTS_FUZZ_MODEL_ARCHIVE_H
#define LS_TESTS_FUZZ_MODEL_ARCHIVE_H

#include "fuzz.h"

void import_input(const char *const *fixtures, size_t count, const uint8_t *bytes, size_t size);

#endif
