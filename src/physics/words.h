/* A check's result in plain text, for the terminal and for the report. */
#ifndef LS_PHYSICS_WORDS_H
#define LS_PHYSICS_WORDS_H

#include "base/text.h"
#include "physics/result.h"

typedef enum {
    LS_TOPIC_STRUCTURE,
    LS_TOPIC_RELAXED,
    LS_TOPIC_CELL,
    LS_TOPIC_COHESION,
    LS_TOPIC_EOS,
    LS_TOPIC_ELASTIC,
    LS_TOPIC_WALLS,
    LS_TOPIC_HOT_RUN,
    LS_TOPIC_COUNT
} ls_topic;

const char *ls_topic_title(ls_topic topic);

/* Appends a line, or nothing if such a structure has no such property. */
void ls_describe_physics(const ls_physics *result, ls_topic topic, ls_text *text);

/* An elastic constant that is to be shown with one decimal, and never as -0.0. */
double ls_tidy_constant(double constant);

#endif
