#include "engine/trainer/deal.h"

#include <stdlib.h>

static int dearest_first(const void *left, const void *right) {
    const ls_work *a = left, *b = right;
    if (a->cost != b->cost) return a->cost > b->cost ? -1 : 1;
    return (a->first > b->first) - (a->first < b->first);
}

size_t ls_deal(ls_work *units, size_t count, size_t rank, size_t ranks, double *loads) {
    qsort(units, count, sizeof *units, dearest_first);
    for (size_t r = 0; r < ranks; r++)
        loads[r] = 0;
    size_t mine = 0, lightest = ranks;
    for (size_t u = 0; u < count; u++) {
        lightest = lightest + 1 < ranks ? lightest + 1 : 0; /* so that units of no cost go round too */
        for (size_t r = 0; r < ranks; r++)
            if (loads[r] < loads[lightest]) lightest = r;
        loads[lightest] += units[u].cost;
        if (lightest == rank) units[mine++] = units[u];
    }
    return mine;
}
