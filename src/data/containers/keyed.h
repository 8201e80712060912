/* Frames whose values have names of the user's choice, as ASE's and nequip's have. The names and the small
 * values become a line of extended XYZ, so that labels, units and weights are found by that format's rules.
 */
#ifndef LS_DATA_CONTAINERS_KEYED_H
#define LS_DATA_CONTAINERS_KEYED_H

#include "data/xyz/labels.h"

enum { LS_MAX_KEYS = 1024, LS_MAX_RECORD_BYTES = 64 << 20 };

typedef struct {
    const double *values; /* NULL if there are none */
    size_t count, last_axis;
} ls_numbers;

typedef struct {
    ls_pool pool; /* for the frame's numbers */

    ls_xyz_labels labels;
    const char *path;
    int64_t file_bytes, bytes_taken;
    ls_next_frame frame;
    ls_text line, fields, properties;
    const double *columns[LS_MAX_KEYS]; /* [atoms, 3] each */
    size_t key_count, column_count;
    ls_xyz_header header;
} ls_keyed;

/* `path` is for messages. */
ls_keyed ls_keyed_start(const char *path, size_t file_bytes, const ls_read_options *options,
                        ls_reading *reading);

/* Counts bytes that are about to be decoded, and refuses them if they are out of proportion to the file. */
ls_status ls_keyed_spend(ls_keyed *keyed, size_t bytes);

/* Allocates numbers that last until the frame is added, and counts their bytes as spent. */
ls_status ls_keyed_alloc(ls_keyed *keyed, size_t count, double **values);

/* Starts a frame. Without `pbc`, it is periodic if its cell has a volume. */
ls_status ls_keyed_begin(ls_keyed *keyed, ls_numbers numbers, ls_numbers positions, ls_numbers cell,
                         ls_numbers pbc);

/* These add a named value to the frame. They pass over a name that the frame has already, and more than
 * nine numbers unless there are three for each atom. */
ls_status ls_keyed_put_numbers(ls_keyed *keyed, const char *name, ls_numbers numbers);
ls_status ls_keyed_put_text(ls_keyed *keyed, const char *name, const char *text);

/* Finds the frame's labels among its values, and adds it to the reading. */
ls_status ls_keyed_add(ls_keyed *keyed);

/* Puts the frame's number before a failure. */
ls_status ls_keyed_blame(const ls_keyed *keyed, ls_status status);

/* Says what was chosen, puts the file's name before a failure, and releases everything. */
ls_status ls_keyed_finish(ls_keyed *keyed, ls_status status);

#endif
