/* The arrays of an npz file. Each has a zip reader of its own, so several can be read side by side, a frame
 * at a time. Only numbers, truths and words are read, and so never a pickle. */
#ifndef LS_DATA_NPZ_NPY_H
#define LS_DATA_NPZ_NPY_H

#include "base/text.h"
#include "data/span.h"

enum { LS_MAX_NPZ_ARRAYS = 4096, LS_MAX_NPY_HEADER_BYTES = 16384, LS_MAX_NPY_RANK = 8 };

/* Appends the arrays' names, each ended by a NUL. */
ls_status ls_npz_list(const char *path, ls_text *names);

typedef struct {
    char kind; /* f, i, u or b, as NumPy has it */
    size_t bytes;
    bool is_big_endian;
} ls_npy_type;

double ls_npy_decode(ls_npy_type type, const char *bytes);

typedef struct {
    size_t rank, shape[LS_MAX_NPY_RANK], count;
    char kind; /* f, i, u, b, S or U, as NumPy has it */

    size_t item_bytes, taken;
    bool is_word, is_big_endian, is_fortran;
    struct archive *archive;
    ls_text whole; /* an array in Fortran's order has to be held */
} ls_npy;

/* Close it after a failure too. Messages name neither the file nor the array. */
ls_status ls_npy_open(ls_npy *array, const char *path, const char *name);

/* The same for a .npy file. */
ls_status ls_npy_open_file(ls_npy *array, const char *path);

/* The text of an array that is one short string, or "" for anything else. Å becomes A, and other letters
 * beyond ASCII become question marks. */
ls_shown ls_npy_word(const char *path, const char *name);

void ls_npy_close(ls_npy *array);

/* The next `count` values in C's order. Reading the last one verifies the checksum. */
ls_status ls_npy_take(ls_npy *array, size_t count, double *values);

#endif
