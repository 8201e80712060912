#include <math.h>
#include <string.h>

#include "atoms/elements.h"
#include "atoms/neighbours.h"
#include "base/memory.h"
#include "base/random.h"
#include "support/check.h"

enum { MOST_ATOMS = 700, MOST_EDGES = 400000 };

typedef struct {
    int32_t key[5]; /* centre, neighbour, shift */
} edge;

static edge found[MOST_EDGES], wanted[MOST_EDGES];
static double positions[MOST_ATOMS][3];
static ls_random generator;

static double between(double low, double high) {
    return low + (high - low) * ls_random_uniform(&generator);
}

static int compare_edges(const void *a, const void *b) {
    return memcmp(a, b, sizeof(edge));
}

static double edge_vector(const ls_frame *frame, const int32_t key[5], double vector[3]) {
    for (size_t c = 0; c < 3; c++) {
        vector[c] = frame->positions[3 * (size_t)key[1] + c] - frame->positions[3 * (size_t)key[0] + c];
        for (int k = 0; k < 3; k++)
            vector[c] += key[2 + k] * frame->cell[k][c];
    }
    return sqrt(vector[0] * vector[0] + vector[1] * vector[1] + vector[2] * vector[2]);
}

/* Tries every shift up to `range` cells. */
static size_t brute_force(const ls_frame *frame, double cutoff, int range) {
    const int ra = frame->periodic[0] * range, rb = frame->periodic[1] * range,
              rc = frame->periodic[2] * range;
    const int atoms = (int)frame->atom_count;
    size_t count = 0;
    for (int pair = 0; pair < atoms * atoms; pair++)
        for (int a = -ra; a <= ra; a++)
            for (int b = -rb; b <= rb; b++)
                for (int c = -rc; c <= rc; c++) {
                    const edge trial = {{pair / atoms, pair % atoms, a, b, c}};
                    double vector[3];
                    const double length = edge_vector(frame, trial.key, vector);
                    if (length == 0 || length >= cutoff) continue;
                    assert_true(count < MOST_EDGES);
                    assert_true(abs(a) < range && abs(b) < range && abs(c) < range);
                    wanted[count++] = trial;
                }
    return count;
}

static void assert_matches_brute_force(ls_neighbours *list, const ls_frame *frame, double cutoff, int range) {
    const size_t count = brute_force(frame, cutoff, range);
    assert_ok(ls_neighbours_find(list, frame, cutoff));
    assert_int_equal(2 * list->count, count);
    for (size_t n = 0; n < list->count; n++) {
        const ls_pair *p = &list->pairs[n];
        found[2 * n] = (edge){{p->first, p->second, p->shift[0], p->shift[1], p->shift[2]}};
        found[2 * n + 1] = (edge){{p->second, p->first, -p->shift[0], -p->shift[1], -p->shift[2]}};
        double vector[3];
        edge_vector(frame, found[2 * n].key, vector);
        assert_true(vector[0] == p->vector[0] && vector[1] == p->vector[1] && vector[2] == p->vector[2]);
    }
    qsort(found, count, sizeof *found, compare_edges);
    qsort(wanted, count, sizeof *wanted, compare_edges);
    assert_memory_equal(found, wanted, count * sizeof *found);
}

/* A sheared cell of either hand, with atoms up to `stray` cells outside it. */
static ls_frame random_frame(size_t atoms, double side, unsigned axes, double stray) {
    ls_frame frame = {.atom_count = atoms, .positions = positions[0]};
    for (int k = 0; k < 3; k++) {
        frame.periodic[k] = axes >> k & 1;
        for (int c = 0; c < 3; c++)
            frame.cell[k][c] =
                side * (k == c ? copysign(between(0.8, 1.3), between(-1, 1)) : between(-0.3, 0.3));
    }
    memset(positions, 0, sizeof positions);
    for (size_t i = 0; i < atoms; i++)
        for (int k = 0; k < 3; k++) {
            const double along = frame.periodic[k] ? between(-stray, 1 + stray) : between(0, 1);
            for (int c = 0; c < 3; c++)
                positions[i][c] += along * frame.cell[k][c];
        }
    for (int k = 0; k < 3; k++)
        if (!frame.periodic[k] && between(0, 1) < 0.5) memset(frame.cell[k], 0, sizeof frame.cell[k]);
    return frame;
}

TEST(small_cells_with_any_periodic_axes) {
    ls_random_seed(&generator, 1);
    ls_neighbours list = {0};
    for (unsigned trial = 0; trial < 96; trial++) {
        const ls_frame frame = random_frame(1 + trial % 5, between(2, 5), trial % 8, 2);
        assert_matches_brute_force(&list, &frame, between(1, 5), 12);
    }
    ls_neighbours_release(&list);
}

TEST(large_cells_with_any_periodic_axes) {
    ls_random_seed(&generator, 2);
    ls_neighbours list = {0};
    for (unsigned trial = 0; trial < 16; trial++) {
        const ls_frame frame = random_frame(trial < 8        ? 170
                                            : trial % 8 == 7 ? 400
                                                             : MOST_ATOMS,
                                            between(12, 25), trial % 8, 0);
        assert_matches_brute_force(&list, &frame, between(2, 5), 2);
    }
    ls_neighbours_release(&list);
}

TEST(a_skewed_basis_gives_the_same_pairs) {
    ls_random_seed(&generator, 3);
    ls_neighbours list = {0};
    ls_frame frame = random_frame(3, 4, 7, 0);
    assert_ok(ls_neighbours_find(&list, &frame, 4.5));
    const size_t count = list.count;
    for (int c = 0; c < 3; c++)
        frame.cell[1][c] += 3 * frame.cell[0][c] - 2 * frame.cell[2][c];
    assert_matches_brute_force(&list, &frame, 4.5, 14);
    for (int c = 0; c < 3; c++)
        frame.cell[0][c] += 5000 * frame.cell[1][c];
    assert_ok(ls_neighbours_find(&list, &frame, 4.5));
    assert_int_equal(list.count, count);
    ls_neighbours_release(&list);
}

TEST(atoms_on_faces_and_at_the_cutoff) {
    ls_frame frame = {.atom_count = 216,
                      .positions = positions[0],
                      .cell = {{6}, {0, 6}, {0, 0, 6}},
                      .periodic = {true, true, true}};
    for (int i = 0; i < 216; i++)
        for (int c = 0, digits = i; c < 3; c++, digits /= 6)
            positions[i][c] = digits % 6;
    ls_neighbours list = {0};
    assert_matches_brute_force(&list, &frame, 2, 2);
    assert_int_equal(list.count, 216 * 13);
    ls_neighbours_release(&list);
}

TEST(far_flung_clusters_and_lone_atoms) {
    ls_random_seed(&generator, 4);
    ls_frame frame = {.atom_count = MOST_ATOMS, .positions = positions[0]};
    for (int i = 0; i < MOST_ATOMS; i++)
        for (int c = 0; c < 3; c++)
            positions[i][c] = i % 20 < 2 ? between(-1e8, 1e8) : positions[i - 1][c] + between(-2, 2);
    ls_neighbours list = {0};
    assert_matches_brute_force(&list, &frame, 4, 1);
    assert_true(list.count > MOST_ATOMS);
    frame.atom_count = 2;
    assert_matches_brute_force(&list, &frame, 4, 1);
    assert_int_equal(list.count, 0);
    ls_neighbours_release(&list);
}

static void assert_same_pairs(const ls_neighbours *one, const ls_neighbours *other) {
    assert_int_equal(one->count, other->count);
    for (size_t n = 0; n < one->count; n++) {
        assert_memory_equal(&one->pairs[n], &other->pairs[n], sizeof(edge));
        assert_memory_equal(one->pairs[n].vector, other->pairs[n].vector, sizeof(double[3]));
    }
}

/* Moves each atom by up to `step` along each axis, and strains the whole by up to `strain`. */
static void shake(ls_frame *frame, double step, double strain) {
    const int from = (int)between(0, 3), to = (int)between(0, 3);
    const double by = between(-strain, strain);
    for (int k = 0; k < 3; k++)
        frame->cell[k][to] += by * frame->cell[k][from];
    for (size_t i = 0; i < frame->atom_count; i++) {
        positions[i][to] += by * positions[i][from];
        for (int c = 0; c < 3; c++)
            positions[i][c] += between(-step, step);
    }
}

TEST(a_skin_and_threads_leave_the_list_as_it_is) {
    ls_random_seed(&generator, 5);
    ls_neighbours fresh = {0}, kept = {.threads = 2, .skin = 0.8};
    enum { TRIALS = 48, STEPS = 30 };
    for (unsigned trial = 0; trial < TRIALS; trial++) {
        const bool large = trial % 7 == 0;
        ls_frame frame = random_frame(large ? MOST_ATOMS : 1 + trial % 5, large ? 20 : 3, trial % 8, 2);
        for (int c = 0; c < 3 && trial % 2; c++)
            frame.cell[1][c] += 2 * frame.cell[0][c];
        for (int step = 0; step < STEPS; step++) {
            shake(&frame, trial % 3 == 0 ? 0 : 0.06, trial % 3 == 1 ? 0 : 0.06);
            assert_ok(ls_neighbours_find(&fresh, &frame, 4));
            assert_ok(ls_neighbours_find(&kept, &frame, 4));
            assert_same_pairs(&kept, &fresh);
        }
    }
    assert_int_equal(fresh.search_count, TRIALS * STEPS);
    assert_in_range(kept.search_count, 2 * TRIALS, TRIALS * STEPS / 3);
    ls_neighbours_release(&fresh);
    ls_neighbours_release(&kept);
}

TEST(a_kept_list_refuses_just_what_a_fresh_one_does) {
    double pair[] = {0, 0, 0, 0.1, 0, 0};
    const ls_frame frame = {.atom_count = 2, .positions = pair, .cell = {{3}}, .periodic = {true}};
    ls_neighbours list = {.skin = 1};
    assert_ok(ls_neighbours_find(&list, &frame, 2));
    pair[3] = 0.2;
    assert_ok(ls_neighbours_find(&list, &frame, 2));
    pair[3] = 0;
    assert_fails(ls_neighbours_find(&list, &frame, 2), LS_ERR_INPUT, "same spot");
    assert_int_equal(list.search_count, 2);
    pair[3] = NAN;
    assert_fails(ls_neighbours_find(&list, &frame, 2), LS_ERR_INPUT, "atom 2 has the coordinate");
    list.skin = 1e8;
    for (int step = 1; step < 4; step++) {
        pair[3] = 0.1 * step;
        assert_ok(ls_neighbours_find(&list, &frame, 2));
        assert_int_equal(list.count, 1);
    }
    ls_neighbours_release(&list);
}

TEST(impossible_frames_are_refused) {
    double pair[] = {0, 0, 0, 3, 0, 0};
    ls_frame frame = {.atom_count = 2, .positions = pair, .cell = {{3}, {0, 3}}, .periodic = {true, true}};
    ls_neighbours list = {0};
    assert_fails(ls_neighbours_find(&list, &frame, 4), LS_ERR_INPUT, "same spot, in different periodic");
    pair[3] = 0;
    assert_fails(ls_neighbours_find(&list, &frame, 4), LS_ERR_INPUT, "atoms 1 and 2 are on the same spot");
    pair[3] = NAN;
    assert_fails(ls_neighbours_find(&list, &frame, 4), LS_ERR_INPUT, "atom 2 has the coordinate");
    pair[3] = 1;
    assert_fails(ls_neighbours_find(&list, &frame, 0), LS_ERR_INPUT, "cutoff is 0");
    assert_fails(ls_neighbours_find(&list, &frame, 200), LS_ERR_INPUT, "more than 4096 neighbours");
    assert_fails(ls_neighbours_find(&list, &frame, 1e5), LS_ERR_INPUT, "too small for the cutoff");
    frame.periodic[2] = true;
    assert_fails(ls_neighbours_find(&list, &frame, 4), LS_ERR_INPUT, "zero, parallel or in one plane");
    frame.cell[2][0] = sqrt(2);
    frame.cell[2][1] = sqrt(3);
    assert_fails(ls_neighbours_find(&list, &frame, 4), LS_ERR_INPUT, "zero, parallel or in one plane");
    ls_neighbours_release(&list);
}

TEST(symbols_and_numbers_agree) {
    for (int number = 0; number < LS_ELEMENT_COUNT; number++) {
        const char *symbol = ls_element_symbol(number);
        assert_int_equal(ls_element_number(symbol, strlen(symbol)), number);
    }
    assert_int_equal(ls_element_number("Og", 2), 118);
    assert_int_equal(ls_element_number("Cu", 1), 6);
    assert_int_equal(ls_element_number("Cux", 3), -1);
    assert_int_equal(ls_element_number("", 0), -1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_cells_with_any_periodic_axes),
        cmocka_unit_test(large_cells_with_any_periodic_axes),
        cmocka_unit_test(a_skewed_basis_gives_the_same_pairs),
        cmocka_unit_test(atoms_on_faces_and_at_the_cutoff),
        cmocka_unit_test(far_flung_clusters_and_lone_atoms),
        cmocka_unit_test(a_skin_and_threads_leave_the_list_as_it_is),
        cmocka_unit_test(a_kept_list_refuses_just_what_a_fresh_one_does),
        cmocka_unit_test(impossible_frames_are_refused),
        cmocka_unit_test(symbols_and_numbers_agree),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
