/* The output of DFT programs, and the containers. tests/cli/test_formats.py compares them with ASE. */
#include <glob.h>
#include <math.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/file.h"
#include "data/formats.h"
#include "data/store.h"
#include "reading.h"

#define DFT FIXTURES "/dft/"

static const char *const texts[] = {"vasp/OUTCAR",        "vasp/vasprun.xml",   "pw/vc-md.out.gz",
                                    "cp2k/npt-pos-1.xyz", "cp2k/npt-frc-1.xyz", "cp2k/npt-1.cell"};
static const char *const binaries[] = {"ase/frames.traj", "ase/frames.db.gz", "ase/frames.aselmdb.gz",
                                       "nequip/frames.lmdb.gz"};

static const char *fixture(const char *name) {
    static char path[1024];
    snprintf(path, sizeof path, DFT "%s", name);
    return path;
}

static ls_text unpacked(const char *name) {
    ls_text text = {0};
    gzFile file = gzopen(fixture(name), "rb");
    assert_non_null(file);
    char block[4096];
    for (int size; (size = gzread(file, block, sizeof block)) > 0;)
        ls_text_append(&text, block, (size_t)size);
    gzclose(file);
    return text;
}

static void put(const char *path, const char *bytes, size_t size) {
    remove(path);
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(bytes, 1, size, file), size);
    assert_int_equal(fclose(file), 0);
}

/* A plain copy in the scratch folder. CP2K's comes with the rest of its run. */
static const char *copy_of(const char *name) {
    const char *copy = NULL;
    for (size_t k = 0; k <= 3; k++) {
        if (k > 0 && !ls_starts_with(name, "cp2k/npt")) break;
        const char *next = k ? texts[2 + k] : name, *path = scratch_path(strchr(next, '/') + 1);
        ls_text text = unpacked(next);
        put(path, text.bytes, text.length);
        ls_text_release(&text);
        if (k == 0) copy = path;
    }
    return copy;
}

static void assert_all_near(const double *a, const double *b, size_t count, double tolerance) {
    for (size_t k = 0; k < count; k++)
        if (!isnan(a[k]) || !isnan(b[k])) assert_near(a[k], b[k], tolerance);
}

static void assert_alike(ls_sample a, ls_sample b, double tolerance) {
    const size_t atoms = a.frame.atom_count;
    assert_int_equal(atoms, b.frame.atom_count);
    assert_memory_equal(a.frame.atomic_numbers, b.frame.atomic_numbers, atoms);
    assert_memory_equal(a.frame.periodic, b.frame.periodic, sizeof a.frame.periodic);
    assert_all_near(a.frame.positions, b.frame.positions, 3 * atoms, tolerance);
    assert_all_near(*a.frame.cell, *b.frame.cell, 9, tolerance);
    assert_all_near(&a.energy, &b.energy, 1, tolerance);
    assert_all_near(a.forces, b.forces, 3 * atoms, tolerance);
    assert_all_near(*a.stress, *b.stress, 9, tolerance / 100);
}

static void assert_reads_as(const char *path, const ls_dataset *expected, double tolerance) {
    ls_dataset *found = read_path(path, NULL);
    assert_int_equal(ls_dataset_size(found), ls_dataset_size(expected));
    for (size_t k = 0; k < ls_dataset_size(found); k++)
        assert_alike(ls_dataset_sample(found, k), ls_dataset_sample(expected, k), tolerance);
    ls_dataset_destroy(found);
}

static void assert_refused(const char *path, const char *cause) {
    ls_dataset *dataset;
    assert_fails(ls_dataset_read(path, NULL, &dataset), LS_ERR_INPUT, cause);
}

/* A copy with the first `from` replaced. */
static const char *edited(const char *name, const char *from, const char *to) {
    const char *path = copy_of(name);
    ls_text text = unpacked(name), changed = {0};
    const char *at = memmem(text.bytes, text.length, from, strlen(from));
    assert_non_null(at);
    ls_text_append(&changed, text.bytes, (size_t)(at - text.bytes));
    ls_text_append(&changed, to, strlen(to));
    ls_text_append(&changed, at + strlen(from), text.length - (size_t)(at - text.bytes) - strlen(from));
    put(path, changed.bytes, changed.length);
    ls_text_release(&text);
    ls_text_release(&changed);
    return path;
}

static size_t count_frames(const char *path) {
    ls_dataset *dataset = read_path(path, NULL);
    const size_t count = ls_dataset_size(dataset);
    ls_dataset_destroy(dataset);
    return count;
}

TEST(every_container_gives_the_same_frames) {
    ls_dataset *expected = read_path(DFT "ase/frames.traj", NULL);
    assert_int_equal(ls_dataset_size(expected), 12);
    for (size_t k = 0; k < LS_COUNT(binaries); k++) {
        assert_reads_as(fixture(binaries[k]), expected, 0);
        assert_reads_as(copy_of(binaries[k]), expected, 0);
    }

    /* dpdata rounds as it makes a virial of the stress. */
    assert_reads_as(DFT "deepmd/raw", expected, 1e-13);
    assert_reads_as(DFT "deepmd/npy", expected, 1e-13);
    assert_reads_as(DFT "deepmd/mixed", expected, 1e-13);

    assert_int_equal(mkdir(scratch_path("folder"), 0700), 0);
    assert_int_equal(rename(copy_of("nequip/frames.lmdb.gz"), scratch_path("folder/data.mdb")), 0);
    assert_reads_as(scratch_path("folder"), expected, 0);
    ls_dataset_destroy(expected);
}

TEST(a_database_has_keys_as_extended_xyz_has) {
    const ls_read_options other = {
        .keys = {.energy = "other_energy", .forces = "other_forces", .stress = "other_stress"}};
    for (size_t k = 1; k <= 2; k++) {
        ls_dataset *once = read_path(fixture(binaries[k]), NULL),
                   *twice = read_path(fixture(binaries[k]), &other);
        const ls_sample a = ls_dataset_sample(once, 1), b = ls_dataset_sample(twice, 1);
        assert_string_equal(a.config_type, "odd");
        assert_near(b.energy, 2 * a.energy, 0);
        assert_near(b.forces[7], 2 * a.forces[7], 0);
        assert_near(b.stress[0][2], 2 * a.stress[0][2], 0);
        ls_dataset_destroy(once);
        ls_dataset_destroy(twice);
    }
}

TEST(vasp_gives_only_the_steps_that_it_calculated_to_convergence) {
    ls_dataset *frames = read_path(DFT "ase/frames.traj", NULL);
    const size_t kept[] = {0, 4, 5};
    const double tolerances[] = {5e-6, 1e-7}; /* from the decimals of the positions */
    for (size_t file = 0; file < 2; file++) {
        const ls_text *log = capture_log();
        ls_dataset *steps = read_path(fixture(texts[file]), NULL);
        assert_contains(log, "leaving out 3 of 6 steps: 1 unconverged, 2 machine-learned\n");
        assert_int_equal(ls_dataset_size(steps), 3);
        for (size_t k = 0; k < 3; k++)
            assert_alike(ls_dataset_sample(steps, k), ls_dataset_sample(frames, kept[k]), tolerances[file]);
        ls_dataset_destroy(steps);
    }
    ls_dataset_destroy(frames);

    assert_int_equal(count_frames(edited(texts[0], "because EDIFF is reached", "EDIFF was not reached")), 2);
}

TEST(a_run_with_a_fixed_density_gives_no_labels) {
    assert_refused(edited(texts[0], "   NELM  ", "   ICHARG =     11    charge\n   NELM  "), "no frame");
    assert_refused(edited(texts[1], "<parameters>", "<parameters><i name=\"ICHARG\"> 11</i>"), "no frame");
    assert_int_equal(count_frames(edited(texts[1], "<parameters>", "<parameters><i name=\"ICHARG\"> 1</i>")),
                     3);
}

TEST(an_energy_goes_with_its_own_forces_whichever_comes_first) {
    ls_text text = {0};
    ls_text_printf(&text,
                   " vasp.4.6.35\n executed on LinuxIFC date 2009.01.01\n POTCAR: US H\n ions per type = 1\n"
                   " NELM   = 9; NELMIN= 2\n direct lattice vectors\n 3 0 0\n 0 3 0\n 0 0 3\n");
    for (int step = 1; step <= 4; step++) {
        ls_text_printf(&text, "--- Iteration %d( 1) ---\n free  energy   TOTEN  = %d eV\n", step, step);
        if (step != 2) ls_text_printf(&text, " POSITION TOTAL-FORCE\n -----\n 0 0 0 %d 0 0\n", step);
    }
    ls_text_printf(&text, "--- Iteration 1( 1) ---\n General timing and accounting informations\n");

    const ls_text *log = capture_log();
    ls_dataset *dataset = read_text(text.bytes, NULL);
    assert_contains(log, "1 of 4 steps: 1 not written in full\n");
    for (size_t k = 0; k < 3; k++)
        assert_near(ls_dataset_sample(dataset, k).energy, ls_dataset_sample(dataset, k).forces[0], 0);
    ls_dataset_destroy(dataset);
    ls_text_release(&text);
}

TEST(pw_leaves_out_steps_that_it_only_calls_converged) {
    const ls_text *log = capture_log();
    assert_refused(DFT "pw/unconverged.out.gz", "no frame");
    assert_contains(log, "3 of 3 steps: 3 unconverged");
    assert_refused(DFT "pw/stopped.out.gz", "no frame");
    assert_contains(log, "1 of 1 steps: 1 unconverged");
}

static void overwrite(char *at, const char *text) {
    while (*text)
        *at++ = *text++;
}

TEST(numbers_may_fill_their_fields) {
    ls_text text = unpacked(texts[0]);
    char *row = strstr(strstr(text.bytes, "is reached"), "reciprocal lattice vectors\n") + 27;
    overwrite(row, "     3.000000000100.000000000-10.100000000");
    ls_dataset *dataset = read_text(text.bytes, NULL);
    const ls_sample sample = ls_dataset_sample(dataset, 0);
    assert_all_near(sample.frame.cell[0], (double[]){3, 100, -10.1}, 3, 0);
    ls_dataset_destroy(dataset);

    overwrite(strstr(row, "---\n") + 50, "**************");
    assert_int_equal(count_frames(write_bytes(text.bytes, text.length)), 2);
    overwrite(strstr(row, "---\n") + 50, "     damaged  ");
    assert_refused(write_bytes(text.bytes, text.length), "the step is damaged: line 42");
    ls_text_release(&text);
}

TEST(runs_may_be_joined_after_a_cut) {
    for (size_t k = 0; k <= 2; k += 2) {
        ls_text text = unpacked(texts[k]), joined = {0};
        const char *first_forces = strstr(text.bytes, k ? "atom    2 type" : "(eV/Angst)\n");
        ls_text_append(&joined, text.bytes, (size_t)(first_forces - text.bytes) + (k ? 0 : 120));
        ls_text_append(&joined, text.bytes, text.length);
        ls_text_append(&joined, text.bytes, text.length);
        const ls_text *log = capture_log();
        assert_int_equal(count_frames(write_bytes(joined.bytes, joined.length)), 6);
        assert_contains(log, "1 cut off");
        ls_text_release(&text);
        ls_text_release(&joined);
    }
}

static void put_variant(const char *path, const ls_text *text, const char *mark, const char *line_end) {
    const bool is_wide = strlen(mark) == 2, is_big = *mark == '\xfe';
    ls_text out = {0};
    ls_text_append(&out, mark, strlen(mark));
    for (size_t k = 0; k < text->length; k++) {
        const char letter[2] = {text->bytes[k]};
        for (const char *at = *letter == '\n' ? line_end : letter; *at; at++) {
            ls_text_append(&out, "", is_big);
            ls_text_append(&out, at, 1);
            ls_text_append(&out, "", is_wide && !is_big);
        }
    }
    put(path, out.bytes, out.length);
    ls_text_release(&out);
}

TEST(line_ends_encodings_and_compression_change_nothing) {
    static const char *const variants[][2] = {
        {"", "\r\n"}, {"", "\r"}, {"\xef\xbb\xbf", "\n"}, {"\xff\xfe", "\r\n"}, {"\xfe\xff", "\n"}};
    for (size_t k = 0; k < LS_COUNT(texts); k++) {
        const char *path = copy_of(texts[k]);
        ls_dataset *expected = read_path(path, NULL);
        ls_text text = unpacked(texts[k]);
        for (size_t v = 0; v < LS_COUNT(variants); v++) {
            put_variant(path, &text, variants[v][0], variants[v][1]);
            assert_reads_as(path, expected, 0);
        }
        put(path, text.bytes, text.length - 1);
        assert_reads_as(path, expected, 0);

        char packed[1024];
        snprintf(packed, sizeof packed, "%s.gz", path);
        gzFile file = gzopen(packed, "wb");
        assert_int_equal(gzwrite(file, text.bytes, (unsigned)text.length), text.length);
        assert_int_equal(gzclose(file) | remove(path), 0);
        assert_reads_as(packed, expected, 0);
        remove(packed);
        ls_text_release(&text);
        ls_dataset_destroy(expected);
    }
}

TEST(a_run_that_is_cut_anywhere_gives_its_whole_steps) {
    for (size_t k = 0; k < LS_COUNT(texts); k++) {
        const char *path = copy_of(texts[k]);
        ls_dataset *whole = read_path(path, NULL);
        ls_text text = unpacked(texts[k]);
        size_t most = 0;
        for (size_t size = k == 5 ? 700 : 0; size < text.length; size += 1 + text.length / 600) {
            put(path, text.bytes, size);
            ls_dataset *cut;
            const size_t count = ls_dataset_read(path, NULL, &cut) == LS_OK ? ls_dataset_size(cut) : 0;
            if (count < most)
                fail_msg("%s cut at %zu: %zu frames, %s", texts[k], size, count, ls_last_error());
            most = count;
            for (size_t frame = 0; frame < count; frame++)
                assert_alike(ls_dataset_sample(cut, frame), ls_dataset_sample(whole, frame), 0);
            ls_dataset_destroy(cut);
        }
        assert_true(most + 1 >= ls_dataset_size(whole));
        ls_text_release(&text);
        ls_dataset_destroy(whole);
    }
}

TEST(a_damaged_container_is_refused_or_read_but_never_followed_astray) {
    uint64_t draw = 1;
    for (size_t k = 0; k < LS_COUNT(binaries); k++) {
        const char *path = copy_of(binaries[k]);
        ls_text text = unpacked(binaries[k]);
        put(path, text.bytes, text.length / 8);
        assert_refused(path, "cut off or damaged");

        size_t refusals = 0;
        for (size_t trial = 0; trial < 150; trial++) {
            draw = draw * 6364136223846793005U + 1442695040888963407U;
            const size_t page = (draw >> 40) % ls_min_size(ls_divide_up(text.length, 4096), 16);
            char *byte = text.bytes + (page * 4096 + (draw >> 20) % (trial % 2 ? 24 : 160)) % text.length;
            *byte ^= (char)(1 << trial % 8);
            put(path, text.bytes, text.length);
            *byte ^= (char)(1 << trial % 8);

            ls_dataset *dataset;
            const ls_status status = ls_dataset_read(path, NULL, &dataset);
            assert_true(status == LS_OK || status == LS_ERR_INPUT);
            refusals += status != LS_OK;
            ls_dataset_destroy(dataset);
        }
        assert_true(refusals > 0);
        ls_text_release(&text);
    }
}

TEST(reading_a_database_writes_nothing_beside_it) {
    assert_int_equal(mkdir(scratch_path("alone"), 0700), 0);
    const char *path = scratch_path("alone/a?b#c%20.db");
    for (size_t k = LS_COUNT(binaries) - 1; k > 0; k--) {
        assert_int_equal(rename(copy_of(binaries[k]), path), 0);
        assert_int_equal(count_frames(path), 12);
        glob_t files;
        assert_int_equal(glob(scratch_path("alone/*"), GLOB_PERIOD, NULL, &files), 0);
        assert_int_equal(files.gl_pathc, 3); /* with . and .. */
        globfree(&files);
    }
    scratch_file("alone/a?b#c%20.db-wal", "changes");
    assert_refused(path, "a program is writing to it");
}

TEST(cp2k_pairs_steps_and_never_guesses_a_cell) {
    const ls_text *log = capture_log();
    ls_dataset *sparse = read_path(DFT "cp2k/nve-pos-1.xyz", NULL);
    assert_contains(log, "2 of 5 steps: 2 not written in full");
    assert_near(ls_dataset_sample(sparse, 1).energy, -5.7680345719 * 27.211386245988, 1e-6);
    assert_near(ls_dataset_sample(sparse, 1).frame.cell[2][1], 0.6, 1e-15);
    ls_dataset_destroy(sparse);

    ls_dataset *fixed = read_path(DFT "cp2k/fixed-pos-1.xyz", NULL);
    assert_false(ls_dataset_sample(fixed, 0).has[LS_FORCES]);
    assert_contains(log, "CP2K wrote 0 for fixed atoms");
    ls_dataset_destroy(fixed);

    assert_int_equal(count_frames(edited(texts[4], "E =        -5.76", "E =        -5.86")), 4);
    assert_int_equal(count_frames(edited(texts[5], "       2       1.000", "       1       1.000")), 4);
    const char *positions = copy_of(texts[3]);
    remove(scratch_path("npt-1.cell"));
    assert_refused(positions, "have no cell");
    assert_int_equal(rename(edited("cp2k/nve-1.restart", "NVE", "NPT_F"), scratch_path("npt-1.restart")), 0);
    assert_refused(positions, "the run's cell may vary");

    assert_int_equal(rename(edited("cp2k/nve-1.restart", "MULTIPLE_UNIT_CELL 1 1 1", "PERIODIC XZ"),
                            scratch_path("npt-1.restart")),
                     0);
    ls_dataset *slab = read_path(positions, NULL);
    const ls_sample sample = ls_dataset_sample(slab, 0);
    assert_memory_equal(sample.frame.periodic, ((bool[]){true, false, true}), 3);
    ls_dataset_destroy(slab);
    remove(scratch_path("npt-frc-1.xyz"));
    assert_refused(positions, "no forces lie beside them");
    remove(scratch_path("npt-1.restart"));
}

TEST(a_store_notices_a_change_in_a_companion) {
    assert_int_equal(setenv("LS_STORE_DIR", scratch_path("stores"), 1), 0);
    const char *positions = copy_of(texts[3]);
    ls_text text = unpacked(texts[3]);
    while (text.length < LS_STORE_FROM_BYTES)
        ls_text_printf(&text, "%4096s\n", "");
    put(positions, text.bytes, text.length);
    ls_text_release(&text);

    ls_dataset *before = read_path(positions, NULL);
    assert_non_null(before->mapping.bytes);
    scratch_file("npt-1.cell", "0 0 7 0 0 0 7 0 0 0 7\n");
    ls_dataset *after = read_path(positions, NULL);
    assert_near(ls_dataset_sample(before, 0).frame.cell[0][0], 5, 0);
    assert_near(ls_dataset_sample(after, 0).frame.cell[0][0], 7, 0);
    ls_dataset_destroy(before);
    ls_dataset_destroy(after);
}

TEST(a_large_run_with_no_frame_is_stored_too) {
    assert_int_equal(setenv("LS_STORE_DIR", scratch_path("stores"), 1), 0);
    ls_text text = unpacked("pw/stopped.out.gz");
    while (text.length < LS_STORE_FROM_BYTES)
        ls_text_printf(&text, "%4096s\n", "");
    const ls_text *log = capture_log();
    assert_refused(write_bytes(text.bytes, text.length), "no frame");
    assert_contains(log, "1 unconverged");
    assert_null(strstr(log->bytes, "no shared store"));
    ls_text_release(&text);
}

TEST(a_programs_units_are_converted_to_the_models_and_by_no_option) {
    const ls_read_options options = {.energy_unit = 0.5,
                                     .mending = {.units = {"Hartree"}, .negate_forces = true}};
    ls_dataset *plain = read_path(DFT "pw/scf.out.gz", NULL),
               *halves = read_path(DFT "pw/scf.out.gz", &options);
    const ls_sample a = ls_dataset_sample(plain, 0), b = ls_dataset_sample(halves, 0);
    assert_near(b.energy, 2 * a.energy, 0);
    assert_near(b.forces[1], 2 * a.forces[1], 0);
    assert_near(b.stress[0][1], 2 * a.stress[0][1], 0);
    ls_dataset_destroy(plain);
    ls_dataset_destroy(halves);
}

TEST(what_is_past_a_limit_or_malformed_is_refused_with_the_cause) {
    ls_text deep = {0}, comment = {0};
    for (int k = 0; k < 64; k++)
        ls_text_printf(&deep, "<a>");
    ls_text_printf(&comment, "<!-- %600000s\n-%600000s\n-%600000s", "x", "y", "z");
    assert_refused(edited(texts[1], "<incar>", deep.bytes), "deeper than the limit");
    assert_refused(edited(texts[1], "<incar>", comment.bytes), "between two tags");
    ls_text_release(&deep);
    ls_text_release(&comment);

    assert_refused(edited(texts[1], "</crystal>", ""), "the XML is damaged");
    assert_refused(edited(texts[1], "<c>   2</c>", "<c>   3</c>"), "3 rows, expected 4");
    assert_refused(edited(texts[0], "2   1\n", "50000000   1\n"), "50000000 in all at most");
    assert_refused(edited(texts[0], "NIONS =      3", "NIONS =      4"), "read the run's vasprun.xml");
    assert_refused(edited(texts[2], "atoms/cell      =            2", "atoms/cell = 6e7"), "not from 1 to");
    assert_refused(edited(texts[4], "  O  ", "  N  "), "step 0 has other atoms");
}

TEST(a_deepmd_system_needs_its_elements_and_arrays_of_one_length) {
    const char *folder = scratch_path("system");
    assert_int_equal(mkdir(folder, 0700), 0);
    scratch_file("system/type.raw", "1 0\r\n");
    assert_refused(folder, "type_map.raw");
    scratch_file("system/type_map.raw", "\xef\xbb\xbf"
                                        "Fe2\r\nO\r\n");
    scratch_file("system/coord.raw", "0 0 0 0 0 1\r\n0 0 0 0 0 2");
    assert_refused(folder, "there is no box.raw");
    scratch_file("system/nopbc", "");
    scratch_file("system/energy.raw", "-1\n");
    assert_refused(folder, "energy.raw has fewer frames");

    scratch_file("system/energy.raw", "-1\n-2\n");
    ls_dataset *dataset = read_path(folder, NULL);
    const ls_sample sample = ls_dataset_sample(dataset, 1);
    assert_memory_equal(sample.frame.atomic_numbers, "\x08\x1a", 2);
    assert_false(sample.frame.periodic[0] || sample.has[LS_FORCES]);
    assert_near(sample.energy, -2, 0);
    ls_dataset_destroy(dataset);
}

TEST(a_path_tells_its_format_and_its_principal) {
    ls_text principal = {0};
    assert_string_equal(ls_format_of(DFT "deepmd/npy", &principal)->name, "DeePMD system");
    assert_string_equal(ls_format_of(DFT "cp2k/npt-pos-1.xyz", &principal)->name, "CP2K trajectory");
    assert_int_equal(principal.length, 0);
    for (size_t k = 4; k < LS_COUNT(texts); k++) {
        assert_non_null(ls_format_of(fixture(texts[k]), &principal));
        assert_string_equal(principal.bytes, DFT "cp2k/npt-pos-1.xyz");
    }

    assert_null(ls_format_of(DFT "cp2k", &principal));
    assert_null(ls_format_of(DFT "cp2k/nve-1.restart", &principal));
    assert_null(ls_format_of(DFT "deepmd/raw/type.raw", &principal));
    assert_null(ls_format_of(scratch_file("stdout", " vasp.6.3.0 20Jan22 (build Apr 09 2022)\nDAV: 1\n"),
                             &principal));
    ls_text_release(&principal);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_container_gives_the_same_frames),
        cmocka_unit_test(a_database_has_keys_as_extended_xyz_has),
        cmocka_unit_test(vasp_gives_only_the_steps_that_it_calculated_to_convergence),
        cmocka_unit_test(a_run_with_a_fixed_density_gives_no_labels),
        cmocka_unit_test(an_energy_goes_with_its_own_forces_whichever_comes_first),
        cmocka_unit_test(pw_leaves_out_steps_that_it_only_calls_converged),
        cmocka_unit_test(numbers_may_fill_their_fields),
        cmocka_unit_test(runs_may_be_joined_after_a_cut),
        cmocka_unit_test(line_ends_encodings_and_compression_change_nothing),
        cmocka_unit_test(a_run_that_is_cut_anywhere_gives_its_whole_steps),
        cmocka_unit_test(a_damaged_container_is_refused_or_read_but_never_followed_astray),
        cmocka_unit_test(reading_a_database_writes_nothing_beside_it),
        cmocka_unit_test(cp2k_pairs_steps_and_never_guesses_a_cell),
        cmocka_unit_test(a_store_notices_a_change_in_a_companion),
        cmocka_unit_test(a_large_run_with_no_frame_is_stored_too),
        cmocka_unit_test(a_programs_units_are_converted_to_the_models_and_by_no_option),
        cmocka_unit_test(what_is_past_a_limit_or_malformed_is_refused_with_the_cause),
        cmocka_unit_test(a_deepmd_system_needs_its_elements_and_arrays_of_one_length),
        cmocka_unit_test(a_path_tells_its_format_and_its_principal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
