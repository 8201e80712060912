/* A domain with its host's own neighbour list, as a device takes it. */
#ifndef LS_POTENTIAL_DEVICE_LISTED_DOMAIN_H
#define LS_POTENTIAL_DEVICE_LISTED_DOMAIN_H

#include "potential/system.h"

/* The pair's vector is points[places[1]] - points[places[0]]. The points are the domain's positions. If it
 * has vectors instead, they are those vectors followed by the origin. */
typedef struct {
    int32_t atoms[2], places[2];
} ls_listed_pair;

typedef struct {
    ls_system system;   /* its pairs are not read */
    size_t inner_count; /* the first so many atoms take no part in an exchange */

    const ls_listed_pair *pairs; /* each once, at any distance */
    size_t pair_count;
    size_t version; /* the same one means the same pairs, and as many atoms and points */

    const double *points; /* [point_count, 3], without the origin */
    size_t point_count;
} ls_listed_domain;

#endif
