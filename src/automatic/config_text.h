/* Writes a recipe as a config, with comments for its reader. */
#ifndef LS_AUTOMATIC_CONFIG_TEXT_H
#define LS_AUTOMATIC_CONFIG_TEXT_H

#include "automatic/recipe.h"
#include "base/text.h"

/* Replaces the text. */
ls_status ls_write_recipe(const ls_recipe *recipe, ls_text *text);

/* Fills in the timing from the config.yaml of an earlier launch, if that was for the same timing->seconds. */
void ls_read_timing(const char *config, ls_timing *timing);

#endif
