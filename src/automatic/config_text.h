/* A recipe as a config for a reader. */
#ifndef LS_AUTOMATIC_CONFIG_TEXT_H
#define LS_AUTOMATIC_CONFIG_TEXT_H

#include "automatic/recipe.h"
#include "base/text.h"

/* Replaces the text. */
ls_status ls_write_recipe(const ls_recipe *recipe, ls_text *text);

/* Fills in the rest from a config.yaml that came of such a text, if that was for the same timing->seconds. */
void ls_read_timing(const char *config, ls_timing *timing);

#endif
