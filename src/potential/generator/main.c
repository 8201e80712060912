/* Runs at build time: generator IRREPS_C PATHS_H */
#include <stdbool.h>
#include <stdlib.h>

#include "potential/generator/emit.h"

static void emit_irreps(FILE *out) {
    fputs("#include \"potential/irreps.h\"\n\n", out);
    ls_emit_harmonics(out);
    ls_emit_couplings(out);
}

static bool write_source(const char *path, void (*emit)(FILE *)) {
    FILE *out = fopen(path, "w");
    bool written = out != NULL;
    if (written) {
        fputs("/* Written by src/potential/generator. */\n", out);
        emit(out);
        written = !ferror(out);
        written = fclose(out) == 0 && written;
    }
    if (!written) perror(path);
    return written;
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fputs("usage: generator IRREPS_C PATHS_H\n", stderr);
        return EXIT_FAILURE;
    }
    return write_source(argv[1], emit_irreps) && write_source(argv[2], ls_emit_paths) ? EXIT_SUCCESS
                                                                                      : EXIT_FAILURE;
}
