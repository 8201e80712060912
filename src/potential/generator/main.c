/* Runs at build time: generator HARMONICS_C COUPLINGS_C PATHS_H */
#include <stdbool.h>
#include <stdlib.h>

#include "potential/generator/emit.h"

static void emit_harmonics(FILE *out) {
    fputs("#include \"potential/irreps.h\"\n\n", out);
    ls_emit_harmonics(out);
}

static void emit_couplings(FILE *out) {
    fputs("#include \"potential/irreps.h\"\n\n", out);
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
    if (argc != 4) {
        fputs("usage: generator HARMONICS_C COUPLINGS_C PATHS_H\n", stderr);
        return EXIT_FAILURE;
    }
    const bool written = write_source(argv[1], emit_harmonics) && write_source(argv[2], emit_couplings) &&
                         write_source(argv[3], ls_emit_paths);
    return written ? EXIT_SUCCESS : EXIT_FAILURE;
}
