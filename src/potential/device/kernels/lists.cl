/* What the kernels of device/lists.h share: their arrays, a candidate's vector, and running sums. */

#define LIST_BUFFERS GLOBAL char *lists, GLOBAL char *work
#define LISTS AT(ls_lists, t->jobs, 0)
#define LIST(type, name) ARRAY(type, LISTS->name)
#define MY_LIST_TASK                                                                                         \
    { lists, work, lists, lists, lists, AT(const ls_wave_graph, lists, 0), 0, GROUP *LS_JOB_THREADS + THREAD }

/* 0 if they did not fit. The host then makes room, and searches again. */
LS_INLINE int candidate_count(const task *t) {
    const ls_list_status status = LISTS->status;
    return status.candidates <= LISTS->candidate_room && status.crowded_frame == LS_NO_FRAME
               ? status.candidates
               : 0;
}

LS_INLINE int frame_of(const task *t, int atom) {
    return LIST(const ls_listed_atom, atoms)[atom].frame;
}

/* Sets the candidate's vector, and returns its squared length. */
LS_INLINE double find_vector(const task *t, const ls_candidate *candidate, double *vector) {
    GLOBAL const ls_listed_frame *frame =
        LIST(const ls_listed_frame, frames) + frame_of(t, candidate->atoms[0]);
    double ends[2][3], cell[9];
    bool periodic[3];
    UNROLL for (int side = 0; side < 2; side++) {
        const int64 place = LISTS->has_places ? candidate->shift[side] : candidate->atoms[side];
        UNROLL for (int d = 0; d < 3; d++) {
            ends[side][d] = LIST(const double, positions)[3 * place + d];
        }
    }
    UNROLL for (int k = 0; k < 9; k++) {
        cell[k] = frame->cell[k];
    }
    UNROLL for (int k = 0; k < 3; k++) {
        periodic[k] = frame->periodic[k] != 0;
    }

    ls_find_separation(ends[0], ends[1], candidate->shift, cell, periodic, vector);
    return ls_dot3(vector, vector);
}

/* Running sums. An item counts one number, or LS_TALLIES small ones with 16 bits for each. */

LS_INLINE ls_tally unpack(uint64 counts, bool is_packed) {
    ls_tally tally;
    UNROLL for (int k = 0; k < LS_TALLIES; k++) {
        tally.at[k] = is_packed ? (int)(counts >> 16 * k & 0xffff) : k ? 0 : (int)counts;
    }
    return tally;
}

/* The sum over all earlier items, once count_lists and sum_lists have run. */
LS_INLINE int count_before(const task *t, int item) {
    return LIST(const ls_tally, totals)[item / LS_JOB_THREADS].at[0] + (int)LIST(const uint64, marks)[item];
}

LS_INLINE ls_tally tally_before(const task *t, int item) {
    ls_tally tally = unpack(LIST(const uint64, marks)[item], true);
    UNROLL for (int k = 0; k < LS_TALLIES; k++) {
        tally.at[k] += LIST(const ls_tally, totals)[item / LS_JOB_THREADS].at[k];
    }
    return tally;
}

/* It stops at 2^31 - 1, so that the host sees a count that is too large and not one that has wrapped. */
LS_INLINE int add_counts(int a, int b) {
    return (int)ls_min((int64)a + b, (int64)0x7fffffff);
}
