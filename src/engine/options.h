/* Copying and checking the fields of the public options structs. */
#ifndef LS_ENGINE_OPTIONS_H
#define LS_ENGINE_OPTIONS_H

#include <stdbool.h>
#include <stddef.h>

#include "base/memory.h"
#include "base/options.h"

/* Points *list at a copy, in the pool, of its `count` entries. */
ls_status ls_options_copy_list(ls_pool *pool, const size_t **list, size_t count);

/* The same for a text, which may be NULL. */
ls_status ls_options_copy_text(ls_pool *pool, const char **text);

/* Unless `holds`, fails with LS_ERR_INPUT: "NAME is VALUE, but must be EXPECTED". */
ls_status ls_option_check(bool holds, const char *name, double value, const char *expected);

ls_status ls_option_not_negative(const char *name, double value);
ls_status ls_option_positive(const char *name, double value);
ls_status ls_option_fraction(const char *name, double value); /* in [0, 1) */

#endif
