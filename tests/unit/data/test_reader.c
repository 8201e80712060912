#include <math.h>

#include "base/random.h"
#include "data/xyz/lines.h"
#include "data/xyz/write.h"
#include "unit/data/reading.h"

#define COLUMNS "Properties=species:S:1:pos:R:3:forces:R:3"
#define CELL "Lattice=\"2 0 0 0 3 0 0 0 4\""
#define ROW "Cu 1 2 3 4 5 6"
#define FRAME(keys) "1\n" COLUMNS " " keys "\n" ROW "\n"

/* Every good case below is this one frame, or several of it. */
static void assert_is_the_frame(ls_dataset *dataset, size_t count) {
    assert_int_equal(ls_dataset_size(dataset), count);
    const ls_sample sample = ls_dataset_sample(dataset, count - 1);
    assert_int_equal(sample.frame.atom_count, 1);
    assert_int_equal(sample.frame.atomic_numbers[0], 29);
    for (int c = 0; c < 3; c++) {
        assert_near(sample.frame.positions[c], 1 + c, 0);
        assert_near(sample.forces[c], 4 + c, 0);
        assert_near(sample.frame.cell[c][c], 2 + c, 0);
        assert_true(sample.frame.periodic[c]);
    }
    assert_near(sample.energy, -1.5, 0);
    ls_dataset_destroy(dataset);
}

TEST(every_style_reads_the_same) {
    static const char *const texts[] = {
        FRAME("Lattice=[[2, 0, 0], [0, 3, 0], [0, 0, 4]] energy=-1.5 pbc=[T,T,T]"),
        FRAME("Lattice={2 0 0 0 3 0 0 0 4} energy='-1.5' pbc='1 1 1'"),
        FRAME("LATTICE=\"_JSON [[2,0,0],[0,3,0],[0,0,4]]\" \"energy\"=[-1.5] PBC=true"),
        FRAME("Lattice=\"2 3 4\", empty= energy = -1.5"),
        FRAME(CELL " note=Bob's names=[\"a]\", \"b\"] energy=-1.5 energy=-1.5 lattice stress"),
        FRAME(CELL " lattice=fcc energy=-1.5 PBC=none properties=elastic"),
        FRAME("lattice=3.61 " CELL " energy=-1.5"),
        "1\n" COLUMNS " energy=-1.5 " CELL "\n" ROW " 9 9 9\n",
        FRAME(CELL " free_energy=-1.5"),
        FRAME(CELL " free_energy=9 energy_dft=-1.5 MACE_energy=9"),
        "1\nProperties=\"forces:R:3:tag:S:2:pos:R:3:species:S:1\" energy=-1.5 " CELL
        "\n4 5 6 \"a b\" c 1 2 3 CU",
        "1\nProperties=species:S:1:Z:I:1:positions:R:3:Force:r:3 energy=-1.5 " CELL
        "\nCu_pv 29 1 2 3 4 5 6\n",
        "\n \n1\n" COLUMNS " energy=-1.5 " CELL "\n29 1 2 3 4 5 6 \n\n\x1a",
        "1\r" COLUMNS " energy=-1.5 " CELL "\r" ROW "\r",
    };
    for (size_t k = 0; k < LS_COUNT(texts); k++)
        assert_is_the_frame(read_text(texts[k], NULL), 1);
}

TEST(byte_order_marks_and_utf16) {
    static const char frame[] = FRAME(CELL " energy=-1.5");
    ls_text text = {0};
    for (int k = 0; k < 2; k++)
        ls_text_printf(&text, "\xef\xbb\xbf%s", frame);
    assert_is_the_frame(read_text(text.bytes, NULL), 2);
    for (int big = 0; big < 2; big++) {
        ls_text_clear(&text);
        ls_text_append(&text, big ? "\xfe\xff" : "\xff\xfe", 2);
        for (size_t k = 0; k < 1000 * strlen(frame); k++) {
            const char padded[] = {0, frame[k % strlen(frame)], 0};
            ls_text_append(&text, padded + !big, 2);
        }
        assert_is_the_frame(read_path(write_bytes(text.bytes, text.length), NULL), 1000);
    }
    ls_text_release(&text);
}

/* The pairs start two bytes past a multiple of four, so the end of every block of the file cuts one. */
TEST(utf16_surrogates_are_decoded_across_blocks) {
    enum { PAIRS = 20000 };
    ls_text written = {0}, expected = {0};
    ls_text_append(&written, "\xff\xfe", 2);
    ls_text_printf(&expected, "\xef\xbb\xbf");
    for (size_t k = 0; k < PAIRS; k++) {
        ls_text_append(&written, "\x35\xd8\x38\xdc", 4);
        ls_text_printf(&expected, "\U0001d438");
    }

    /* Each half of a pair alone, with a letter after it, and then a character that is cut off. */
    ls_text_append(&written, "\x38\xdcx\0\x35\xd8y\0z", 9);
    ls_text_printf(&expected, "?x?y");

    ls_lines lines;
    ls_span line;
    assert_int_equal(ls_lines_open(&lines, write_bytes(written.bytes, written.length)), LS_OK);
    assert_int_equal(ls_lines_next(&lines, &line), LS_OK);
    assert_true(ls_span_is(line, expected.bytes));

    ls_lines_close(&lines);
    ls_text_release(&written);
    ls_text_release(&expected);
}

TEST(frames_know_their_place_and_their_labels) {
    ls_dataset *dataset =
        read_text(FRAME(CELL " virial=\"24 48 72 96 120 144\"") "\n\n1\njust a comment\nH 0 0 0\n", NULL);
    const ls_sample first = ls_dataset_sample(dataset, 0), second = ls_dataset_sample(dataset, 1);
    const double stress[9] = {-1, -6, -5, -6, -2, -4, -5, -4, -3};
    assert_near(largest_error(LS_F64, first.stress, stress, 9), 0, 0);
    assert_true(!first.has[LS_ENERGY] && first.has[LS_FORCES] && first.has[LS_STRESS]);
    assert_true(isnan(second.energy) && isnan(second.forces[2]) && isnan(second.stress[2][2]));
    assert_int_equal(second.number, 2);
    assert_int_equal(second.line, 6);
    ls_dataset_destroy(dataset);
}

static void assert_refused(const char *text, const ls_read_options *options, const char *cause) {
    ls_dataset *dataset;
    assert_fails(ls_dataset_read(write_bytes(text, strlen(text)), options, &dataset), LS_ERR_INPUT, cause);
}

TEST(faults_are_named) {
    static const char *const cases[][2] = {
        {"", "the file is empty"},
        {"\n\n", "the file is empty"},
        {"Cu 1 2 3\n", "frame 1, line 1: expected the atom count"},
        {"Ti\n1.0\n", "If this is a POSCAR"},
        {"0\n\n", "the atom count is 0"},
        {"99999999999\n\n", "expected 1 to 50000000"},
        {FRAME("") ROW "\n", "more atoms than it declares"},
        {"2\n" COLUMNS "\n" ROW "\n" FRAME(""), "frame 1, line 4: 2 atoms declared, 1 found"},
        {"2\n" COLUMNS "\n" ROW "\n" ROW " 7\n", "has 8 values, expected 7"},
        {"1\n" COLUMNS "\nCu 1 2 3\n", "has 4 values, expected 7"},
        {"1\n\nCu 1,5 2 3\n", "pos is not a number (1,5)"},
        {"1\n\nCu nan 2 3\n", "the position is not finite"},
        {"1\n\nQq 1 2 3\n", "'Qq' is not a chemical element"},
        {"1\nProperties=species:S:1:Z:I:1:pos:R:3\nCu 1 1 2 3\n", "the species is Cu, but Z is 1"},
        {"1\nProperties=species:S:1:pos:R\nCu 1 2 3\n", "Properties has 'pos:R'"},
        {"1\nProperties=species:S:1:x:R:3\nCu 1 2 3\n", "no pos column"},
        {FRAME("note=\"open energy=1"), "never closed"},
        {FRAME("energy=None"), "line 2: energy is not a number (None)"},
        {FRAME("energy=-1,5"), "energy is not one number"},
        {FRAME("energy=1 energy=2"), "energy is given twice"},
        {FRAME("Lattice=2 0 0 0 3 0 0 0 4"), "Lattice has 1 number"},
        {FRAME(CELL " pbc=T T F"), "need quotes"},
        {FRAME(CELL " pbc=\"T T\""), "pbc is 'T T'"},
        {FRAME(CELL " stress=\"1 2 3\""), "stress has 3 numbers, expected 9 or 6"},
        {FRAME("REF_energy=1 dft_energy=2"), "both REF_energy and dft_energy could be the energy"},
        {FRAME("REF_energy=1") FRAME("energy=2"), "under energy here, but under REF_energy in frame 1"},
    };
    for (size_t k = 0; k < LS_COUNT(cases); k++)
        assert_refused(cases[k][0], NULL, cases[k][1]);
}

TEST(input_past_the_limits_is_refused) {
    char *text;
    assert_ok(LS_ALLOC(text, LS_MAX_LINE_BYTES + 2));
    memset(text, '\n', 200000);
    assert_refused(text, NULL, "blank lines");
    memset(text, '1', LS_MAX_LINE_BYTES + 1);
    assert_refused(text, NULL, "longer than the limit");
    free(text);
}

TEST(keys_decide_between_label_sets) {
    const char *text = FRAME(CELL " energy=7 REF_energy=-1.5 stress=oops");
    ls_pool pool = {0};
    ls_read_options options = {0};
    assert_ok(ls_label_keys_parse("stress=", &pool, &options.keys));
    const ls_text *log = capture_log();
    ls_dataset *dataset = read_text(text, &options);
    assert_near(ls_dataset_sample(dataset, 0).energy, 7, 0);
    assert_contains(log, "taking the energy from energy, though it also has REF_energy");
    ls_dataset_destroy(dataset);

    assert_ok(ls_label_keys_parse(" energy = REF_energy ", &pool, &options.keys));
    assert_is_the_frame(read_text(text, &options), 1);
    assert_ok(ls_label_keys_parse("virial=REF_virial", &pool, &options.keys));
    assert_refused(text, &options,
                   "no frame has the key REF_virial, named for the virial; the last has Properties");
    options.keys_may_be_absent = true;
    assert_is_the_frame(read_text(text, &options), 1);
    assert_contains(log, "no frame has the key REF_virial");

    assert_fails(ls_label_keys_parse("force=F", &pool, &options.keys), LS_ERR_INPUT, "--keys has 'force=F'");
    assert_fails(ls_label_keys_parse("energy", &pool, &options.keys), LS_ERR_INPUT, "expected energy=KEY");
    assert_fails(ls_label_keys_parse("energy=a,energy=b", &pool, &options.keys), LS_ERR_INPUT, "twice");
    ls_pool_release(&pool);
}

TEST(damaged_text_is_read_or_refused) {
    static const char noise[] = "\"'[]{}\\=:, \n\r-.0129eTRS";
    static const double zeros[9] = {0};
    const ls_xyz_results results = {.atom_energies = zeros, .forces = zeros, .stress = zeros};
    ls_random random;
    ls_random_seed(&random, 5);
    ls_text out = {0};

    for (int trial = 0; trial < 2000; trial++) {
        char text[] = FRAME(CELL " pbc=[T, T, F] energy=-1.5 virial='1 2 3 4 5 6' a=\"b\\\"c\"");
        for (int change = 0; change <= trial % 3; change++) {
            const size_t at = ls_random_bits(&random) % (sizeof text - 1);
            text[at] = noise[ls_random_bits(&random) % (sizeof noise - 1)];
        }

        const ls_read_options options = {.for_prediction = trial % 2};
        ls_dataset *dataset;
        const ls_status status = ls_dataset_read(write_bytes(text, strlen(text)), &options, &dataset);
        assert_true(status == LS_OK || status == LS_ERR_INPUT);
        if (status == LS_OK && options.for_prediction)
            assert_ok(ls_xyz_format_prediction(dataset, 0, &results, &out));
        ls_dataset_destroy(dataset);
    }

    assert_true(out.length > 0);
    ls_text_release(&out);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_style_reads_the_same),
        cmocka_unit_test(byte_order_marks_and_utf16),
        cmocka_unit_test(utf16_surrogates_are_decoded_across_blocks),
        cmocka_unit_test(frames_know_their_place_and_their_labels),
        cmocka_unit_test(faults_are_named),
        cmocka_unit_test(input_past_the_limits_is_refused),
        cmocka_unit_test(keys_decide_between_label_sets),
        cmocka_unit_test(damaged_text_is_read_or_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
