/* Finds the candidates in the order of atoms/neighbours.h, and sorts their sides by atom. Atomics leave an
 * atom's entries in any order. So each entry then finds its place by counting those that belong before it,
 * and the result does not depend on how the threads ran. */

/* Bins */

/* Bins are hashed into buckets, so that empty space takes no memory. A bucket is a linked list of atoms. */
LS_INLINE GLOBAL int *bucket_of(const task *t, int frame, const unsigned int *bin) {
    const uint64 mixed = bin[0] * 0x9e3779b97f4a7c15 + bin[1] * 0xc13fa9a902a6328f +
                         bin[2] * 0x91e10da5c79e7b1d + (uint64)frame * 0xd1b54a32d192ed03;
    return LIST(int, buckets) + ((unsigned int)(mixed >> 32) & LISTS->bucket_mask);
}

/* Takes whole periods of `count` bins off a bin's number. With a count of 0 there are none. */
LS_INLINE unsigned int wrap(int64 number, int count, unsigned int *periods) {
    const int64 whole = count ? number / count - (number % count < 0) : 0;
    *periods += (unsigned int)whole;
    return (unsigned int)(number - whole * count);
}

LS_INLINE void bin_atom(const task *t, int atom) {
    const int frame = frame_of(t, atom);
    GLOBAL const ls_search_grid *grid = &LIST(const ls_listed_frame, frames)[frame].grid;
    GLOBAL const double *x = LIST(const double, positions) + 3 * (int64)atom;
    ls_binned_atom own = {{0, 0, 0}, {0, 0, 0}, 0};
    UNROLL for (int k = 0; k < 3; k++) {
        const double along = grid->axes[k][0] * x[0] + grid->axes[k][1] * x[1] + grid->axes[k][2] * x[2];
        own.bin[k] = wrap((int64)floor(along), grid->counts[k], &own.periods[k]);
    }

    own.next = ATOMIC_EXCHANGE(bucket_of(t, frame, own.bin), atom + 1);
    LIST(ls_binned_atom, binned)[atom] = own;
}

/* Candidates */

/* The order of two candidates that start at the same atom. */
LS_INLINE bool comes_before(const ls_candidate *a, const ls_candidate *b) {
    if (a->atoms[1] != b->atoms[1]) return a->atoms[1] < b->atoms[1];
    if (a->shift[0] != b->shift[0]) return a->shift[0] < b->shift[0];
    return a->shift[1] != b->shift[1] ? a->shift[1] < b->shift[1] : a->shift[2] < b->shift[2];
}

/* Adds to `count` the candidates that an atom starts in one bin, and writes them if `found` is not null. */
LS_INLINE int search_bin(const task *t, int atom, const ls_binned_atom *wanted, int count,
                         GLOBAL ls_candidate *found) {
    const int frame = frame_of(t, atom);
    GLOBAL const ls_search_grid *grid = &LIST(const ls_listed_frame, frames)[frame].grid;
    const ls_candidate itself = {{atom, atom}, {0, 0, 0}};

    for (int next = *bucket_of(t, frame, wanted->bin); next && count <= LISTS->most_neighbours;) {
        const ls_binned_atom other = LIST(const ls_binned_atom, binned)[next - 1];
        ls_candidate candidate = {{atom, next - 1}, {0, 0, 0}};
        next = other.next;
        if (candidate.atoms[1] < atom || other.bin[0] != wanted->bin[0] || other.bin[1] != wanted->bin[1] ||
            other.bin[2] != wanted->bin[2] || frame_of(t, candidate.atoms[1]) != frame)
            continue;

        UNROLL for (int axis = 0; axis < 3; axis++) {
            unsigned int shift = 0;
            UNROLL for (int k = 0; k < 3; k++) {
                shift += (wanted->periods[k] - other.periods[k]) * grid->steps[k][axis];
            }
            candidate.shift[axis] = (int)shift;
        }

        double vector[3];
        if (!comes_before(&itself, &candidate) ||
            find_vector(t, &candidate, vector) >= grid->reach * grid->reach)
            continue;
        if (found) found[count] = candidate;
        count++;
    }
    return count;
}

/* The same for one lane's share of the bins around an atom. Items: [atoms, LS_SEARCH_LANES] */
LS_INLINE int search_around(const task *t, GLOBAL ls_candidate *found) {
    const int atom = t->item / LS_SEARCH_LANES;
    if (atom >= LISTS->atom_count) return 0;

    GLOBAL const ls_search_grid *grid = &LIST(const ls_listed_frame, frames)[frame_of(t, atom)].grid;
    const ls_binned_atom own = LIST(const ls_binned_atom, binned)[atom];
    const int sizes[3] = {2 * grid->spans[0] + 1, 2 * grid->spans[1] + 1, 2 * grid->spans[2] + 1};

    int count = 0;
    for (int n = t->item % LS_SEARCH_LANES; n < sizes[0] * sizes[1] * sizes[2]; n += LS_SEARCH_LANES) {
        const int places[3] = {n % sizes[0], n / sizes[0] % sizes[1], n / sizes[0] / sizes[1]};
        ls_binned_atom wanted = own;
        UNROLL for (int k = 0; k < 3; k++) {
            wanted.bin[k] =
                wrap((int64)own.bin[k] + places[k] - grid->spans[k], grid->counts[k], &wanted.periods[k]);
        }
        count = search_bin(t, atom, &wanted, count, found);
    }
    return count;
}

LS_INLINE void sort_candidate(const task *t, int index) {
    GLOBAL const ls_candidate *unsorted = LIST(const ls_candidate, unsorted);
    const ls_candidate own = unsorted[index];
    const int first = count_before(t, own.atoms[0] * LS_SEARCH_LANES),
              end = count_before(t, (own.atoms[0] + 1) * LS_SEARCH_LANES);

    int place = first;
    for (int k = first; k < end; k++) {
        const ls_candidate other = unsorted[k];
        place += comes_before(&other, &own);
    }
    LIST(ls_candidate, candidates)[place] = own;
}

/* Sides */

LS_INLINE int atom_of_side(const task *t, int side) {
    return LIST(const ls_candidate, candidates)[side / 2].atoms[side % 2];
}

/* Until the sides are sorted, a side's rank is its turn among those of its atom. */
LS_INLINE void claim_side(const task *t, int side) {
    LIST(int, side_ranks)[side] = ATOMIC_ADD(LIST(int, degrees) + atom_of_side(t, side), 1);
}

LS_INLINE void list_side(const task *t, int side) {
    LIST(int, unsorted)[count_before(t, atom_of_side(t, side)) + LIST(const int, side_ranks)[side]] = side;
}

LS_INLINE void sort_side(const task *t, int side) {
    GLOBAL const int *starts = LIST(const int, side_starts) + atom_of_side(t, side);
    GLOBAL const int *unsorted = LIST(const int, unsorted);
    const int end = starts[1];

    int place = starts[0];
    for (int k = place; k < end; k++)
        place += unsorted[k] < side;
    LIST(int, sides)[place] = side;
}

/* One step of a search, as `phase` says. An item is an atom, a lane of an atom, a candidate or a side. */
KERNEL(LS_JOB_THREADS) fill_lists(LIST_BUFFERS, int64 phase) {
    const task mine = MY_LIST_TASK, *t = &mine;
    const int item = t->item, candidates = candidate_count(t);
    if (phase == LS_BIN_ATOMS && item < LISTS->atom_count) bin_atom(t, item);
    if (phase == LS_LIST_NEAR && candidates)
        search_around(t, LIST(ls_candidate, unsorted) + count_before(t, item));
    if (phase == LS_SORT_NEAR && item < candidates) sort_candidate(t, item);
    if (phase == LS_LIST_SIDES && item <= LISTS->atom_count)
        LIST(int, side_starts)[item] = count_before(t, item);
    if (item >= 2 * candidates) return;

    if (phase == LS_CLAIM_SIDES) claim_side(t, item);
    if (phase == LS_LIST_SIDES) list_side(t, item);
    if (phase == LS_SORT_SIDES) sort_side(t, item);
}
