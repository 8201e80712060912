/* A recipe as a config for a reader. */
#ifndef LS_RUN_AUTOMATIC_CONFIG_TEXT_H
#define LS_RUN_AUTOMATIC_CONFIG_TEXT_H

#include "base/text.h"
#include "run/automatic/recipe.h"

/* Replaces the text. */
ls_status ls_write_recipe(const ls_recipe *recipe, ls_text *text);

/* Fills in the rest from a config.yaml that came of such a text, if that was for the same timing->seconds. */
void ls_read_timing(const char *config, ls_timing *timing);

#endif
