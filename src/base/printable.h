/* Telling the characters that can be shown from the bytes that must be spelt out. */
#ifndef LS_BASE_PRINTABLE_H
#define LS_BASE_PRINTABLE_H

#include <stddef.h>

/* The length of the character at `bytes`. It is 0 for what is not UTF-8, for a control character, and for a
 * mark that would turn the text after it around. */
size_t ls_printable_length(const char *bytes, size_t available);

#endif
