#include "engine/trainer/deal.h"

#include <stdlib.h>

static int costliest_first(const void *left, const void *right) {
    const ls_work *a = left, *b = right;
    if (a->cost != b->cost) return a->cost > b->cost ? -1 : 1;
    if (a->first != b->first) return a->first > b->first ? 1 : -1;
    return (a->member > b->member) - (a->member < b->member);
}

size_t ls_deal(ls_work *units, size_t count, ls_hands hands, double *loads) {
    qsort(units, count, sizeof *units, costliest_first);
    for (size_t h = 0; h < hands.total; h++)
        loads[h] = 0;

    size_t mine = 0, lightest = hands.total;
    for (size_t u = 0; u < count; u++) {
        lightest = lightest + 1 < hands.total ? lightest + 1 : 0; /* so that units of no cost go round too */
        for (size_t h = 0; h < hands.total; h++)
            if (loads[h] < loads[lightest]) lightest = h;
        loads[lightest] += units[u].cost;

        if (lightest < hands.first || lightest >= hands.first + hands.count) continue;
        units[mine] = units[u];
        units[mine++].hand = lightest - hands.first;
    }
    return mine;
}
