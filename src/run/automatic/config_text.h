/* A recipe as a config for a reader. */
#ifndef LS_RUN_AUTOMATIC_CONFIG_TEXT_H
#define LS_RUN_AUTOMATIC_CONFIG_TEXT_H

#include "base/text.h"
#include "run/automatic/recipe.h"

/* Replaces the text. */
ls_status ls_write_recipe(const ls_recipe *recipe, ls_text *text);

/* Whether a config.yaml that came of such a text had its steps fitted into this time. */
bool ls_was_fitted_into(const char *config, double seconds);

#endif
