/* The words of a command that has data and no config. */
#ifndef LS_AUTOMATIC_WORDS_H
#define LS_AUTOMATIC_WORDS_H

#include <stdbool.h>

#include "atoms/elements.h"
#include "base/status.h"
#include "potential/spec.h"

typedef enum { LS_SIZE_SMALL, LS_SIZE_MEDIUM, LS_SIZE_LARGE, LS_SIZE_COUNT } ls_model_size;

extern const char *const ls_size_names[LS_SIZE_COUNT];

/* Goes by the file's ending. A config may also have any other. */
bool ls_is_config_file(const char *path);

/* Goes by the file's ending, or else by its first bytes. A folder or a glob is data. */
bool ls_is_data_file(const char *path);

/* Anything wrong is LS_ERR_INPUT. NULL gives NequIP, medium, and 0 seconds. */
ls_status ls_parse_network(const char *word, ls_architecture *network);
ls_status ls_parse_size(const char *word, ls_model_size *size);
ls_status ls_parse_time(const char *word, double *seconds); /* such as 90s, 30m, 1h30m or 1.5d */

/* Such as H=-13.6,O=-2042. The elements that it leaves out, or all if it is NULL, get NaN. */
ls_status ls_parse_atom_energies(const char *word, double energies[LS_ELEMENT_COUNT]);

#endif
