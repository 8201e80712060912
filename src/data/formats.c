#include "data/formats.h"

#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "data/containers/deepmd.h"
#include "data/containers/lmdb.h"
#include "data/containers/sqlite.h"
#include "data/containers/trajectory.h"
#include "data/dft/cp2k.h"
#include "data/dft/outcar.h"
#include "data/dft/pw.h"
#include "data/dft/vasprun.h"
#include "data/lammps/dump.h"
#include "data/npz/read.h"
#include "data/xyz/read.h"

static const ls_format NPZ = {"npz", .read_path = ls_npz_read};
static const ls_format XYZ = {"extended XYZ", ls_xyz_starts, .read_lines = ls_xyz_read};
static const ls_format DUMP = {"LAMMPS dump", ls_dump_starts, .read_lines = ls_dump_read};
static const ls_format OUTCAR = {"VASP's OUTCAR", ls_outcar_starts, .read_lines = ls_outcar_read};
static const ls_format VASPRUN = {"VASP's vasprun.xml", ls_vasprun_starts, .read_lines = ls_vasprun_read};
static const ls_format PW = {"pw.x output", ls_pw_starts, .read_lines = ls_pw_read};
static const ls_format CP2K = {"CP2K trajectory", ls_cp2k_starts, .read_lines = ls_cp2k_read,
                               .find_principal = ls_cp2k_find_principal,
                               .list_sources = ls_cp2k_list_sources};
static const ls_format DEEPMD = {"DeePMD system", .read_path = ls_deepmd_read,
                                 .list_sources = ls_deepmd_list_sources};
static const ls_format TRAJECTORY = {"ASE trajectory", ls_trajectory_starts,
                                     .read_lines = ls_trajectory_read};
static const ls_format SQLITE = {"ASE database", ls_sqlite_starts, .read_lines = ls_sqlite_read};
static const ls_format LMDB = {"LMDB", ls_lmdb_starts, .read_lines = ls_lmdb_read};

/* The first that fits is taken. */
static const ls_format *const by_start[] = {&TRAJECTORY, &SQLITE,  &LMDB,   &CP2K, &XYZ,
                                            &DUMP,       &VASPRUN, &OUTCAR, &PW};

static const ls_format *format_by_start(ls_span start) {
    for (size_t k = 0; k < LS_COUNT(by_start); k++)
        if (by_start[k]->starts(start)) return by_start[k];
    return NULL;
}

/* LMDB may keep its file in a folder, under a name of its own. */
static bool find_lmdb_file(const char *folder, char file[PATH_MAX]) {
    struct stat info;
    return snprintf(file, PATH_MAX, "%s/data.mdb", folder) < PATH_MAX && stat(file, &info) == 0 &&
           S_ISREG(info.st_mode);
}

/* Such a file is meant as data, whatever has become of it. */
static bool is_named_xyz(const char *path) {
    const char *slash = strrchr(path, '/'), *name = slash ? slash : path;
    ls_span endings = ls_span_of(name);
    ls_span_take_until(&endings, '.');

    bool is_xyz = false;
    while (endings.at < endings.end) {
        const ls_shown ending = ls_show(ls_span_take_until(&endings, '.'));
        if (!ls_is_among(ending.text, " gz bz2 xz zst ")) is_xyz = ls_is_among(ending.text, " xyz extxyz ");
    }
    return is_xyz;
}

const ls_format *ls_format_of(const char *path, ls_text *principal) {
    ls_text_clear(principal);
    struct stat info;
    if (stat(path, &info) != 0) return &XYZ;
    if (S_ISDIR(info.st_mode) && ls_is_deepmd(path)) return &DEEPMD;
    if (S_ISDIR(info.st_mode)) return find_lmdb_file(path, (char[PATH_MAX]){0}) ? &LMDB : NULL;
    if (!S_ISREG(info.st_mode)) return NULL;
    if (info.st_size == 0) return is_named_xyz(path) ? &XYZ : NULL;
    if (ls_is_npz(path)) return ls_npz_may_hold_frames(path) ? &NPZ : NULL;

    ls_lines lines;
    const ls_format *format = &XYZ;
    if (ls_lines_open(&lines, path) == LS_OK) format = format_by_start(ls_lines_start(&lines));
    if (format && format->find_principal) format->find_principal(path, ls_lines_start(&lines), principal);
    ls_lines_close(&lines);
    return format || !is_named_xyz(path) ? format : &XYZ;
}

void ls_data_sources(const char *path, ls_text *paths) {
    ls_text principal = {0};
    const ls_format *format = ls_format_of(path, &principal);
    ls_text_release(&principal);

    char file[PATH_MAX];
    if (format && format->list_sources) format->list_sources(path, paths);
    if (format == &LMDB && find_lmdb_file(path, file)) ls_text_append(paths, file, strlen(file) + 1);
}

/* Names the other kinds of file in which people keep frames, so that the message says more than that it is
 * no XYZ. */
static ls_status refuse_other_kinds(ls_span start) {
    static const struct {
        size_t offset;
        const char *signature, *what;
    } kinds[] = {
        {0, "PK\3\4", "a zip archive in a pipe or a compressed file"},
        {0, "\x93NUMPY", "a NumPy array"},
        {0, "- of Ulm", "a ULM file that is not an ASE trajectory"},
        {0, "SQLite format", "an SQLite database that is not ASE's"},
        {0, "\x89HDF", "an HDF5 file"},
        {0, "\x80", "a Python pickle"},
        {257, "ustar", "a tar archive"},
    };

    if (ls_span_take_prefix(&start, "version https://git-lfs"))
        return ls_fail(LS_ERR_INPUT, "this is a Git LFS pointer, not data (line 1 is not an atom count): "
                                     "fetch the file with `git lfs pull`");

    for (size_t k = 0; k < LS_COUNT(kinds); k++) {
        const size_t length = strlen(kinds[k].signature);
        if (ls_span_length(start) >= kinds[k].offset + length &&
            memcmp(start.at + kinds[k].offset, kinds[k].signature, length) == 0 &&
            (kinds[k].offset == 0 || memchr(start.at, '\0', kinds[k].offset)))
            return ls_fail(LS_ERR_INPUT, "this is %s, which cannot be read: convert it to extended XYZ",
                           kinds[k].what);
    }
    return LS_OK;
}

/* Text of no known format goes to the reader of extended XYZ, which says what it expected. */
static ls_status read_file(ls_lines *lines, const char *path, const ls_read_options *options,
                           ls_reading *reading) {
    ls_status status = ls_lines_open(lines, path);
    const ls_format *format = status == LS_OK ? format_by_start(ls_lines_start(lines)) : NULL;
    if (status == LS_OK && !format) status = refuse_other_kinds(ls_lines_start(lines));
    if (status != LS_OK) return ls_fail_within(status, "%s", path);
    return (format ? format : &XYZ)->read_lines(lines, options, reading);
}

ls_status ls_read_any_format(const char *path, const ls_read_options *options, ls_reading *reading) {
    if (ls_is_npz(path)) return NPZ.read_path(path, options, reading);
    if (ls_is_deepmd(path)) return DEEPMD.read_path(path, options, reading);

    char file[PATH_MAX];
    ls_lines lines;
    const ls_status status = read_file(&lines, find_lmdb_file(path, file) ? file : path, options, reading);
    ls_lines_close(&lines);
    return status;
}
