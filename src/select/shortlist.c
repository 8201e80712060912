#include "select/shortlist.h"

#include <string.h>

#include "base/team.h"

enum { LEAST_SPARE = 64 }; /* frames beyond those wanted, which later ones may yet push up */
enum { MOST_PARTS = 64, FRAMES_FOR_A_THREAD = 200 };

static float weight_of(const ls_placed_atoms *atoms, size_t atom) {
    return atoms->spreads ? (float)(atoms->spreads[atom] * atoms->spreads[atom]) : 1;
}

void ls_find_key_atoms(const ls_landmarks *landmarks, const ls_placed_atoms *atoms, ls_key_atoms *keys) {
    const size_t width = landmarks->width;
    float *squares = atoms->squares;
    for (size_t atom = 0; atom < atoms->count; atom++)
        squares[atom] = ls_landmarks_square(landmarks, atoms->elements[atom], atoms->points + atom * width);

    for (keys->count = 0; keys->count < ls_min_size(LS_KEY_ATOMS, atoms->count); keys->count++) {
        size_t best = 0;
        for (size_t atom = 1; atom < atoms->count; atom++)
            if ((double)weight_of(atoms, atom) * squares[atom] >
                (double)weight_of(atoms, best) * squares[best])
                best = atom;

        const float *point = atoms->points + best * width;
        keys->elements[keys->count] = atoms->elements[best];
        keys->weights[keys->count] = weight_of(atoms, best);
        keys->squares[keys->count] = squares[best];
        memcpy(keys->points + keys->count * width, point, width * sizeof *point);
        for (size_t atom = 0; atom < atoms->count; atom++)
            if (atoms->elements[atom] == atoms->elements[best])
                squares[atom] = ls_square_within(atoms->points + atom * width, point, width, squares[atom]);
    }
}

ls_status ls_shortlist_start(ls_shortlist *list, size_t wanted, size_t width, size_t threads) {
    *list =
        (ls_shortlist){width, wanted + ls_max_size(wanted / 2, LEAST_SPARE), .threads = threads, .bar = -1};
    return LS_POOL_ALLOC(&list->pool, list->candidates, 2 * list->length);
}

void ls_shortlist_release(ls_shortlist *list) {
    for (size_t k = 0; list->candidates && k < 2 * list->length; k++)
        ls_text_release(&list->candidates[k].text);
    ls_pool_release(&list->pool);
}

static double worth_of(const ls_key_atoms *keys, const float *squares) {
    double worth = 0;
    for (size_t k = 0; k < keys->count; k++)
        worth += (double)keys->weights[k] * squares[k];
    return worth;
}

/* Lowers each key's squared distance to that from the nearest like key of another frame, and returns what
 * the keys are then worth. */
static double compare(const ls_key_atoms *keys, const ls_key_atoms *other, size_t width, float *squares) {
    for (size_t k = 0; k < keys->count; k++)
        for (size_t j = 0; j < other->count; j++)
            if (keys->elements[k] == other->elements[j])
                squares[k] =
                    ls_square_within(keys->points + k * width, other->points + j * width, width, squares[k]);
    return worth_of(keys, squares);
}

bool ls_shortlist_wants(const ls_shortlist *list, const ls_key_atoms *keys) {
    float squares[LS_KEY_ATOMS];
    memcpy(squares, keys->squares, sizeof squares);
    double worth = worth_of(keys, squares);
    for (size_t k = 0; k < list->ranked && worth > list->bar; k++)
        worth = compare(keys, &list->candidates[k].keys, list->width, squares);
    return worth > list->bar;
}

ls_status ls_shortlist_add(ls_shortlist *list, const ls_key_atoms *keys, ls_candidate **out) {
    if (list->count == 2 * list->length) ls_shortlist_rank(list, list->length);
    ls_candidate *candidate = *out = &list->candidates[list->count];
    float *points = candidate->keys.points;
    if (!points) LS_CHECK(LS_POOL_ALLOC(&list->pool, points, LS_KEY_ATOMS * list->width));

    memcpy(points, keys->points, keys->count * list->width * sizeof *points);
    candidate->keys = *keys;
    candidate->keys.points = points;
    ls_text_clear(&candidate->text);
    list->count++;
    return LS_OK;
}

static bool is_ahead(const ls_candidate *a, const ls_candidate *b) {
    return !b || a->worth > b->worth || (a->worth == b->worth && a->number < b->number);
}

typedef struct {
    ls_shortlist *list;
    size_t parts;
    ls_candidate *best[MOST_PARTS]; /* of each, or NULL */
} search;

/* Finds the best unranked frame in one part of the list. A frame's worth only falls, so it is compared
 * with the ranked ones only as long as it might come next. Neither what is put off in this way nor the cut
 * into parts changes the result. */
static void search_part(void *context, size_t part, size_t worker) {
    (void)worker;
    search *s = context;
    const ls_shortlist *list = s->list;
    const size_t left = list->count - list->ranked;
    ls_candidate *best = NULL, *first = list->candidates + list->ranked;
    for (ls_candidate *c = first + left * part / s->parts; c < first + left * (part + 1) / s->parts; c++) {
        while (c->compared < list->ranked && c->worth >= 0 && is_ahead(c, best)) {
            const ls_candidate *other = &list->candidates[c->compared++];
            c->worth = other->mark == c->mark ? -1 : compare(&c->keys, &other->keys, list->width, c->squares);
        }
        if (c->worth >= 0 && is_ahead(c, best)) best = c;
    }
    s->best[part] = best;
}

static ls_candidate *find_next(ls_shortlist *list) {
    const size_t worth_sharing = 1 + (list->count - list->ranked) / FRAMES_FOR_A_THREAD;
    search s = {list, .parts = ls_min_size(ls_min_size(list->threads, MOST_PARTS), worth_sharing)};
    ls_team_split(s.parts, s.parts, search_part, &s);

    ls_candidate *best = NULL;
    for (size_t part = 0; part < s.parts; part++)
        if (s.best[part] && is_ahead(s.best[part], best)) best = s.best[part];
    return best;
}

void ls_shortlist_rank(ls_shortlist *list, size_t length) {
    for (ls_candidate *c = list->candidates; c < list->candidates + list->count; c++) {
        memcpy(c->squares, c->keys.squares, sizeof c->squares);
        c->compared = 0;
        c->worth = worth_of(&c->keys, c->squares);
    }

    list->ranked = 0;
    for (ls_candidate *next; list->ranked < length && (next = find_next(list)); list->ranked++) {
        const ls_candidate chosen = *next;
        *next = list->candidates[list->ranked];
        list->candidates[list->ranked] = chosen;
    }
    list->count = list->ranked;
    list->bar = list->ranked == length ? list->candidates[length - 1].worth : -1;
}
