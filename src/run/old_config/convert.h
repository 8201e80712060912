/* From the flat config of nequip 0.6 and allegro 0.3, or earlier, to the nearest current one. */
#ifndef LS_RUN_OLD_CONFIG_CONVERT_H
#define LS_RUN_OLD_CONFIG_CONVERT_H

#include "config/config.h"

bool ls_is_old_config(const ls_node *root);

/* For a file that did not load: whether it would have as an old config. Keeps the last error. */
bool ls_is_old_config_file(const char *path);

/* Appends the new config, and a line to `differences` for each way in which it differs. The data file is
 * read, if it is there, to count its frames. LS_ERR_INPUT if `path` is no old config. */
ls_status ls_convert_config(const char *path, ls_text *config, ls_text *differences);

/* What the two halves of the conversion share. */

typedef struct {
    ls_tree tree;
    const char *path;
    ls_node *old;
    ls_text *out, *differences;
} ls_converter;

/* The old config's value, or NULL if it is absent or null. It then counts as carried over. */
ls_node *ls_old_value(ls_converter *c, const char *key);
const char *ls_old_text(ls_converter *c, const char *key, const char *fallback);
bool ls_old_flag(ls_converter *c, const char *key, bool fallback);

/* Writes "LABEL: VALUE" from the old key, or else with `fallback`, or else nothing. LABEL has its indent. */
void ls_carry_over(ls_converter *c, const char *label, const char *key, const char *fallback);

#define ls_differs(c, ...)                                                                                   \
    (ls_text_printf((c)->differences, __VA_ARGS__), ls_text_append((c)->differences, "\n", 1))

/* training_module.loss and its metrics; training_module.model. */
void ls_convert_loss(ls_converter *c);
void ls_convert_model(ls_converter *c);

#endif
