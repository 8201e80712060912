/* What a config may hold that must not reach a run's files or messages: values from the environment, and
 * credentials, in the settings that nothing acts on. */
#ifndef LS_CONFIG_SECRETS_H
#define LS_CONFIG_SECRETS_H

#include "config/tree.h"

/* Whether the text has a word such as api_key or password in it, or a URL with a user's name. */
bool ls_suggests_credential(const char *text);

/* The text to write in place of the node's value, or NULL if that may be shown. The tree's reader must have
 * marked what is unused. */
const char *ls_secret_stand_in(const ls_node *node);

/* For a tree that was resolved with `tolerates_unset` and then read: LS_ERR_INPUT if a setting that is used
 * needs an environment variable that is not set. */
ls_status ls_check_environment(const ls_node *root);

#endif
