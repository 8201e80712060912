/* The files of a CP2K run, which are known by their names: NAME-pos-1.xyz, NAME-frc-1.xyz, NAME-1.cell and
 * NAME-1.restart. Any of them may be compressed. */
#ifndef LS_DATA_DFT_CP2K_FILES_H
#define LS_DATA_DFT_CP2K_FILES_H

#include <limits.h>
#include <stdbool.h>

typedef enum {
    LS_CP2K_POSITIONS,
    LS_CP2K_FORCES,
    LS_CP2K_VELOCITIES,
    LS_CP2K_CELL,
    LS_CP2K_RESTART,
    LS_CP2K_FILE_COUNT
} ls_cp2k_file;

typedef struct {
    char text[PATH_MAX];
    bool exists;
} ls_cp2k_path;

/* The kind of file, by its name. A name that shows no kind is taken for the positions. */
ls_cp2k_file ls_cp2k_kind_of(const char *path);

/* The file of that kind in the run that `path` belongs to, or else the name that it would have. */
ls_cp2k_path ls_cp2k_find(const char *path, ls_cp2k_file kind);

#endif
