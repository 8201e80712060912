/* The best frames so far. A frame is worth
 *
 *     the sum over its key atoms of (weight distance)^2
 *
 * where the distance is to the nearest like atom of the training data, of the frames that rank above it, or
 * of its own earlier keys. So the copy of a frame is worth nothing. Ranking is greedy: the frame that is
 * worth most comes next. The list is ranked and cut by half whenever it is full. */
#ifndef LS_SELECT_SHORTLIST_H
#define LS_SELECT_SHORTLIST_H

#include "base/text.h"
#include "select/landmarks.h"

enum { LS_KEY_ATOMS = 8 };

/* The atoms of a frame that are worth most. */
typedef struct {
    size_t count;
    uint8_t elements[LS_KEY_ATOMS];
    float weights[LS_KEY_ATOMS], squares[LS_KEY_ATOMS]; /* both squared */
    float *points;                                      /* [LS_KEY_ATOMS, width] */
} ls_key_atoms;

/* All the atoms of a frame. */
typedef struct {
    size_t count;
    const uint8_t *elements;
    const float *points;   /* [count, width] */
    const double *spreads; /* [count], which weigh them; or NULL */
    float *squares;        /* [count], to work in */
} ls_placed_atoms;

/* Picks the key atoms greedily, each time the one that is worth most beside the landmarks and the earlier
 * keys. The caller has allocated keys->points. */
void ls_find_key_atoms(const ls_landmarks *landmarks, const ls_placed_atoms *atoms, ls_key_atoms *keys);

typedef struct {
    ls_key_atoms keys;
    size_t number; /* in the pool, which settles a tie */
    uint64_t mark; /* of its geometry */
    ls_text text;  /* of the frame */
    double max_forces_std;

    /* While it is ranked: */
    float squares[LS_KEY_ATOMS];
    size_t compared; /* with so many frames from the top */
    double worth;
} ls_candidate;

typedef struct {
    size_t width, length; /* that a cut leaves; there is room for twice as many */
    size_t threads;
    ls_candidate *candidates;
    size_t count, ranked;
    double bar; /* the worth of the last that a cut has left, or -1 */
    ls_pool pool;
} ls_shortlist;

/* For `wanted` frames in the end. Release it after a failure too. */
ls_status ls_shortlist_start(ls_shortlist *list, size_t wanted, size_t width, size_t threads);
void ls_shortlist_release(ls_shortlist *list);

/* Whether a frame is above the bar, beside all that are ranked. Threads may ask at the same time. */
bool ls_shortlist_wants(const ls_shortlist *list, const ls_key_atoms *keys);

/* Copies the keys. The caller fills in the rest of *out, whose text is empty. */
ls_status ls_shortlist_add(ls_shortlist *list, const ls_key_atoms *keys, ls_candidate **out);

/* Puts the best `length` frames first, in order, and drops the others, and any copy of a frame. */
void ls_shortlist_rank(ls_shortlist *list, size_t length);

#endif
