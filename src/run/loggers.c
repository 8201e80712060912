#include "run/loggers.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"

static const char VERSION[] = "version_";

/* As Python's os.path.join(). */
static void join(ls_text *path, const char *part) {
    if (!part || !*part) return;
    if (*part == '/') ls_text_clear(path);
    ls_text_printf(path, "%s%s", path->length ? "/" : "", part);
}

static size_t next_version(const char *parent) {
    size_t next = 0;
    DIR *folder = opendir(parent);
    if (!folder) return 0;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (strncmp(entry->d_name, VERSION, strlen(VERSION)) != 0) continue;
        const char *number = entry->d_name + strlen(VERSION);
        const size_t digits = strspn(number, "0123456789");
        if (digits > 0 && digits < 10 && !number[digits])
            next = ls_max_size(next, strtoul(number, NULL, 10) + 1);
    }
    closedir(folder);
    return next;
}

/* Making the folder is what claims its number, so runs that start together get one each. */
static ls_status claim_version(ls_text *path) {
    const size_t parent_length = path->length;
    for (size_t version = next_version(ls_text_string(path));; version++) {
        path->length = parent_length;
        ls_text_printf(path, "/%s%zu", VERSION, version);
        LS_CHECK(ls_text_status(path));
        if (mkdir(ls_text_string(path), 0777) == 0) return LS_OK;
        if (errno != EEXIST)
            return ls_fail(LS_ERR_IO, "cannot create %s: %s", ls_text_string(path), strerror(errno));
    }
}

static ls_status make_folder(const ls_logger_plan *logger, ls_text *path) {
    join(path, *logger->root ? logger->root : ".");
    join(path, logger->name);
    if (!logger->version) {
        LS_CHECK(ls_make_folders(ls_text_string(path)));
        LS_CHECK(claim_version(path));
    } else if (logger->is_numbered) {
        ls_text_printf(path, "/%s%s", VERSION, logger->version);
    } else {
        join(path, logger->version);
    }
    join(path, logger->subfolder);
    LS_CHECK(ls_text_status(path));
    return ls_make_folders(ls_text_string(path));
}

static bool is_same_folder(const char *a, const char *b) {
    struct stat one, other;
    return stat(a, &one) == 0 && stat(b, &other) == 0 && one.st_dev == other.st_dev &&
           one.st_ino == other.st_ino;
}

static ls_status check_no_log(const char *folder) {
    ls_text file = {0};
    ls_text_printf(&file, "%s/metrics.csv", folder);
    ls_status status = ls_text_status(&file);
    if (status == LS_OK && access(ls_text_string(&file), F_OK) == 0)
        status = ls_fail(LS_ERR_INPUT, "%s exists: choose another version, or pass --fresh",
                         ls_text_string(&file));
    ls_text_release(&file);
    return status;
}

ls_status ls_add_loggers(const ls_plan *plan, const char *run_folder, bool fresh, ls_trainer *trainer) {
    ls_status status = LS_OK;
    ls_text path = {0};
    for (const ls_logger_plan *logger = plan->loggers; logger < plan->loggers + plan->logger_count;
         logger++) {
        ls_text_clear(&path);
        status = make_folder(logger, &path);
        LS_TRY(ls_blame(logger->node, status == LS_ERR_IO ? LS_ERR_INPUT : status));
        const char *folder = ls_text_string(&path);
        if (logger->kind == LS_LOGGER_CSV && is_same_folder(folder, run_folder)) {
            ls_log(LS_LOG_NOTICE,
                   "CSVLogger's folder is the run's, so the run's own metrics.csv takes its place");
            continue;
        }
        if (logger->kind == LS_LOGGER_CSV && !fresh) LS_TRY(ls_blame(logger->node, check_no_log(folder)));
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
