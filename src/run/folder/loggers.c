#include "run/folder/loggers.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "run/folder/replacing.h"

static const char VERSION[] = "version_";

/* Appends a part as Python's os.path.join() does. */
static void join(ls_text *path, const char *part) {
    if (!part || !*part) return;
    if (*part == '/') ls_text_clear(path);
    ls_text_printf(path, "%s%s", path->length ? "/" : "", part);
}

static void name_version(ls_text *path, size_t parent_length, size_t version) {
    path->length = parent_length;
    ls_text_printf(path, "/%s%zu", VERSION, version);
}

/* The lowest version that belongs to this run, or else the one after the highest. */
static size_t choose_version(const ls_outputs *outputs, ls_text *path, bool *is_own) {
    const size_t parent_length = path->length;
    size_t next = 0, own = SIZE_MAX;
    DIR *folder = opendir(ls_text_string(path));
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        if (!ls_starts_with(entry->d_name, VERSION)) continue;
        const char *number = entry->d_name + strlen(VERSION);
        const size_t digits = strspn(number, "0123456789");
        if (digits == 0 || digits >= 10 || number[digits]) continue;

        const size_t version = strtoul(number, NULL, 10);
        name_version(path, parent_length, version);
        if (ls_outputs_has(outputs, ls_text_string(path)))
            own = ls_min_size(own, version);
        else if (!ls_outputs_drop_stray(outputs, ls_text_string(path)))
            next = ls_max_size(next, version + 1);
    }
    if (folder) closedir(folder);

    *is_own = own != SIZE_MAX;
    return *is_own ? own : next;
}

/* Making the folder is what claims its number, so runs that start together get one each. */
static ls_status claim_version(const ls_outputs *outputs, ls_text *path) {
    const size_t parent_length = path->length;
    bool is_own = false;
    for (size_t version = choose_version(outputs, path, &is_own);; version++) {
        name_version(path, parent_length, version);
        LS_CHECK(ls_text_status(path));
        if (is_own || mkdir(ls_text_string(path), 0777) == 0) return LS_OK;
        if (errno != EEXIST)
            return ls_fail(LS_ERR_IO, "cannot create %s: %s", ls_text_string(path), strerror(errno));
    }
}

/* Without a version, this is the folder of all versions. */
static ls_status name_folder(const ls_logger_plan *logger, ls_text *path) {
    ls_text_clear(path);
    join(path, *logger->root ? logger->root : ".");
    join(path, logger->name);
    if (logger->is_numbered)
        ls_text_printf(path, "/%s%s", VERSION, logger->version);
    else
        join(path, logger->version);
    return ls_text_status(path);
}

static ls_status make_folder(const ls_logger_plan *logger, ls_outputs *outputs, ls_text *path) {
    LS_CHECK(name_folder(logger, path));
    LS_CHECK(ls_make_folders(ls_text_string(path)));
    if (!logger->version) LS_CHECK(claim_version(outputs, path));
    LS_CHECK(ls_outputs_add(outputs, ls_text_string(path)));

    join(path, logger->subfolder);
    LS_CHECK(ls_text_status(path));
    return ls_make_folders(ls_text_string(path));
}

static bool is_same_folder(const char *a, const char *b) {
    struct stat one, other;
    return stat(a, &one) == 0 && stat(b, &other) == 0 && one.st_dev == other.st_dev &&
           one.st_ino == other.st_ino;
}

static ls_status check_logger(const ls_logger_plan *logger, const ls_outputs *outputs, bool fresh,
                              ls_text *path) {
    LS_CHECK(name_folder(logger, path));
    const char *folder = ls_text_string(path);
    LS_CHECK(ls_check_writable(folder));
    if (logger->kind != LS_LOGGER_CSV || !logger->version || ls_outputs_has(outputs, folder) ||
        is_same_folder(folder, outputs->folder->path))
        return LS_OK;

    join(path, "metrics.csv");
    LS_CHECK(ls_text_status(path));
    LS_CHECK(ls_check_replaceable(ls_text_string(path), LS_OUTPUT_CSV_LOG, "choose another version"));
    if (fresh || access(ls_text_string(path), F_OK) != 0) return LS_OK;
    return ls_fail(LS_ERR_INPUT, "%s exists: choose another version, or pass --fresh", ls_text_string(path));
}

ls_status ls_check_loggers(const ls_plan *plan, const ls_outputs *outputs, bool fresh) {
    ls_status status = LS_OK;
    ls_text path = {0};
    for (size_t i = 0; i < plan->logger_count && status == LS_OK; i++)
        status = ls_blame(plan->loggers[i].node, check_logger(&plan->loggers[i], outputs, fresh, &path));
    ls_text_release(&path);
    return status;
}

ls_status ls_add_loggers(const ls_plan *plan, ls_outputs *outputs, ls_trainer *trainer) {
    ls_status status = LS_OK;
    ls_text path = {0};
    for (const ls_logger_plan *logger = plan->loggers; logger < plan->loggers + plan->logger_count;
         logger++) {
        LS_TRY(ls_blame(logger->node, make_folder(logger, outputs, &path)));
        const char *folder = ls_text_string(&path);
        if (logger->kind == LS_LOGGER_CSV && is_same_folder(folder, outputs->folder->path)) {
            ls_log(LS_LOG_NOTICE,
                   "CSVLogger's folder is the run's, so the run's own metrics.csv takes its place");
            continue;
        }

        ls_logger_options options = LS_LOGGER_DEFAULTS;
        options.kind = logger->kind;
        options.folder = folder;
        options.prefix = logger->prefix;
        options.log_rates = plan->logs_rates;
        options.rate_interval = plan->rate_interval;
        LS_TRY(ls_trainer_add_logger(trainer, &options));
    }
done:
    ls_text_release(&path);
    return status;
}
