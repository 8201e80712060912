#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "data/span.h"
#include "fuzz.h"

#define SEPARATOR "--member--"

static const char *const names[] = {"run-pos-1.xyz",
                                    "run-frc-1.xyz",
                                    "run-1.cell",
                                    "run-1.restart",
                                    "type.raw",
                                    "type_map.raw",
                                    "nopbc",
                                    "coord.raw",
                                    "box.raw",
                                    "energy.raw",
                                    "force.raw",
                                    "virial.raw",
                                    "set.000/coord.npy",
                                    "set.000/box.npy",
                                    "set.000/energy.npy",
                                    "set.000/force.npy",
                                    "set.000/virial.npy",
                                    "set.000/real_atom_types.npy"};

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *place) {
    (void)info, (void)kind, (void)place;
    return remove(path);
}

static void write_member(const char *folder, const char *name, ls_span bytes) {
    char path[512];
    snprintf(path, sizeof path, "%s/set.000", folder);
    if (strchr(name, '/')) mkdir(path, 0700);
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "wb");
    require(file && fwrite(bytes.at, 1, ls_span_length(bytes), file) == ls_span_length(bytes) &&
            fclose(file) == 0);
}

static ls_span take_member(ls_span *rest) {
    const char *end = memmem(rest->at, ls_span_length(*rest), SEPARATOR, strlen(SEPARATOR));
    const ls_span member = {rest->at, end ? end : rest->end};
    rest->at = end ? end + strlen(SEPARATOR) : rest->end;
    return member;
}

void read_members(const uint8_t *bytes, size_t size) {
    char folder[256], path[512];
    snprintf(folder, sizeof folder, "%s/lockstep-fuzz-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    require(mkdtemp(folder));

    ls_span rest = {(const char *)bytes, (const char *)bytes + size};
    const ls_span first = take_member(&rest);
    write_member(folder, names[0], first);
    while (rest.at < rest.end) {
        ls_span member = take_member(&rest);
        const ls_span name = ls_span_take_until(&member, '\n');
        for (size_t k = 0; k < LS_COUNT(names); k++)
            if (ls_span_is(name, names[k])) write_member(folder, names[k], member);
    }

    snprintf(path, sizeof path, "%s/%s", folder, first.at < first.end ? names[0] : "");
    ls_dataset *dataset;
    if (accepted(ls_dataset_read(path, &(ls_read_options){.for_prediction = size % 4 == 3}, &dataset)))
        visit_frames(dataset);
    ls_dataset_destroy(dataset);
    require(nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS) == 0);
}
