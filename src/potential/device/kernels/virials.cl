/* What evaluator.c makes of the pairs' gradients, which lie at `gradients`. `work` is the work buffer, and
 * `own` is taken for the store. */

#define VIRIAL_BUFFERS GLOBAL char *lists, GLOBAL char *work, GLOBAL char *own
#define MY_VIRIAL_TASK                                                                                       \
    { lists, work, own, lists, lists, AT(const ls_wave_graph, lists, 0), 0, GROUP *LS_JOB_THREADS + THREAD }

/* means = gradients / members, added to what is there unless this is the first. Items: [pairs] */
KERNEL(LS_JOB_THREADS)
average_gradients(VIRIAL_BUFFERS, int64 gradients, int64 means, int64 members, int64 is_first) {
    const task mine = MY_VIRIAL_TASK, *t = &mine;
    if (t->item >= GRAPH(const ls_extent, extents)[LS_PAIR_ROWS].count) return;

    GLOBAL double *mean = ARRAY(double, means) + 3 * (int64)t->item;
    GLOBAL const double *own_gradient = ARRAY(const double, gradients) + 3 * (int64)t->item;
    for (int d = 0; d < 3; d++)
        mean[d] = (is_first ? 0 : mean[d]) + own_gradient[d] / (double)members;
}

/* virials[atom] = half the virial of each of its pairs, in rising order. Items: [atoms] */
KERNEL(LS_JOB_THREADS) share_virials(VIRIAL_BUFFERS, int64 gradients, int64 virials) {
    const task mine = MY_VIRIAL_TASK, *t = &mine;
    if (t->item >= GRAPH(const ls_extent, extents)[LS_ATOM_ROWS].count) return;
    double virial[9] = {0, 0, 0, 0, 0, 0, 0, 0, 0};

    const ls_extent pair_sides = list_of(t, LS_PAIRED, t->item);
    EACH(k, pair_sides) {
        const int64 p = GRAPH(const int, pair_sides)[k] / 2;
        GLOBAL const double *gradient = ARRAY(const double, gradients) + 3 * p;
        GLOBAL const double *vector = GRAPH(const ls_graph_pair, pairs)[p].vector;
        UNROLL for (int n = 0; n < 9; n++) {
            virial[n] += -0.25 * (gradient[n / 3] * vector[n % 3] + gradient[n % 3] * vector[n / 3]);
        }
    }

    UNROLL for (int n = 0; n < 9; n++) {
        ARRAY(double, virials)[9 * (int64)t->item + n] = virial[n];
    }
}
