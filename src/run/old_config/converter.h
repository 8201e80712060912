/* What the sections of a conversion share: they take values from the old config, and append to the new. */
#ifndef LS_RUN_OLD_CONFIG_CONVERTER_H
#define LS_RUN_OLD_CONFIG_CONVERTER_H

#include "config/config.h"

typedef struct {
    ls_tree tree;
    const char *path;
    ls_node *old;
    ls_text *out, *differences;
} ls_converter;

/* The old config's value, or NULL if it is absent or null. The key then counts as converted. */
ls_node *ls_old_value(ls_converter *c, const char *key);
const char *ls_old_text(ls_converter *c, const char *key, const char *fallback);
bool ls_old_flag(ls_converter *c, const char *key, bool fallback);

/* Writes "LABEL: VALUE" after the indent. */
void ls_put_entry(ls_converter *c, const char *indent, const char *label, const ls_node *value);

/* Writes "LABEL: VALUE" with the value of the old key, or else `fallback`. With neither it writes nothing.
 * The label includes its indent. */
void ls_copy_setting(ls_converter *c, const char *label, const char *key, const char *fallback);

#define ls_differs(c, ...)                                                                                   \
    (ls_text_printf((c)->differences, __VA_ARGS__), ls_text_append((c)->differences, "\n", 1))

/* The sections, in the order in which they are written. The last three are within training_module. */
void ls_convert_data(ls_converter *c);
void ls_convert_trainer(ls_converter *c);
void ls_convert_loss(ls_converter *c);
void ls_convert_optimizer(ls_converter *c);
void ls_convert_model(ls_converter *c);

#endif
