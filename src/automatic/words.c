#include "automatic/words.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "data/collection/list.h"
#include "data/formats.h"

const char *const ls_size_names[LS_SIZE_COUNT] = {"small", "medium", "large"};

static bool has_ending(const char *path, const char *const *endings, size_t count) {
    const char *dot = strrchr(path, '.');
    for (size_t i = 0; dot && i < count; i++)
        if (strcasecmp(dot + 1, endings[i]) == 0) return true;
    return false;
}

/* A pipe is not looked into. */
static bool holds_data(const char *path) {
    struct stat about;
    if (stat(path, &about) != 0) return ls_names_collection(path);
    if (!S_ISREG(about.st_mode)) return S_ISDIR(about.st_mode);

    ls_text principal = {0};
    const bool has_format = access(path, R_OK) == 0 && ls_format_of(path, &principal);
    ls_text_release(&principal);
    return has_format;
}

bool ls_is_config_file(const char *path) {
    static const char *const of_configs[] = {"yaml", "yml", "json"};
    return has_ending(path, of_configs, LS_COUNT(of_configs));
}

bool ls_is_data_file(const char *path) {
    /* The reader refuses some of these by name, and says how to convert them. */
    static const char *const of_data[] = {"xyz",  "extxyz", "npz", "gz",   "bz2", "xz",  "zst",  "zip",
                                          "traj", "db",     "h5",  "hdf5", "npy", "pkl", "lmdb", "tar"};
    if (ls_is_config_file(path)) return false;
    return has_ending(path, of_data, LS_COUNT(of_data)) || holds_data(path);
}

ls_status ls_parse_network(const char *word, ls_architecture *network) {
    *network = word && strcasecmp(word, "mace") == 0 ? LS_MACE : LS_NEQUIP;
    if (!word || *network == LS_MACE || strcasecmp(word, "nequip") == 0) return LS_OK;
    return ls_fail(LS_ERR_INPUT,
                   "--model is '%s', expected nequip or mace. Other networks need a config, and a model to "
                   "start from is given with --init",
                   word);
}

ls_status ls_parse_size(const char *word, ls_model_size *size) {
    *size = LS_SIZE_MEDIUM;
    if (!word) return LS_OK;
    for (*size = 0; *size < LS_SIZE_COUNT; ++*size)
        if (strcasecmp(word, ls_size_names[*size]) == 0) return LS_OK;
    return ls_fail(LS_ERR_INPUT, "--size is '%s', expected small, medium or large", word);
}

/* The seconds in the unit whose name is the `length` letters at `name`, or 0. Any start of a unit's name
 * will do. */
static double seconds_in(const char *name, size_t length) {
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"seconds", 1},  {"secs", 1},   {"minutes", 60}, {"mins", 60},
                 {"hours", 3600}, {"hrs", 3600}, {"days", 86400}};
    for (size_t i = 0; length > 0 && i < LS_COUNT(units); i++)
        if (strncasecmp(name, units[i].name, length) == 0) return units[i].seconds;
    return 0;
}

ls_status ls_parse_time(const char *word, double *seconds) {
    const double least = 1, most = 365 * 86400.0;
    *seconds = 0;
    if (!word) return LS_OK;

    const char *at = word;
    do {
        char *end = NULL;
        const double number = strtod(at, &end);
        const char *name = end + strspn(end, " ");
        size_t letters = 0;
        while (isalpha((unsigned char)name[letters]))
            letters++;
        const double unit = seconds_in(name, letters);

        if (end == at || end != at + strspn(at, "0123456789.") || unit == 0)
            return ls_fail(LS_ERR_INPUT,
                           "--time is '%s', expected a time with its unit, such as 90s, 30m or 1h30m", word);
        *seconds += number * unit;
        at = name + letters + strspn(name + letters, " ");
    } while (*at);

    if (*seconds >= least && *seconds <= most) return LS_OK;
    return ls_fail(LS_ERR_INPUT, "--time is '%s', expected between a second and a year", word);
}

ls_status ls_parse_atom_energies(const char *word, double energies[LS_ELEMENT_COUNT]) {
    for (size_t element = 0; element < LS_ELEMENT_COUNT; element++)
        energies[element] = NAN;

    for (const char *entry = word; entry;) {
        entry += strspn(entry, " ");
        const size_t length = strcspn(entry, "=,");
        const int element = ls_element_number(entry, length);
        char *end = NULL;
        const double energy = entry[length] == '=' ? strtod(entry + length + 1, &end) : NAN;
        if (element < 0 || !isfinite(energy) || end == entry + length + 1 || (*end && *end != ','))
            return ls_fail(LS_ERR_INPUT,
                           "--e0 has '%.*s', expected an element and its energy, as in H=-13.6,O=-2042",
                           (int)strcspn(entry, ","), entry);

        if (!isnan(energies[element]))
            return ls_fail(LS_ERR_INPUT, "--e0 names %s twice", ls_element_symbol(element));
        energies[element] = energy;
        entry = *end ? end + 1 : NULL;
    }
    return LS_OK;
}
