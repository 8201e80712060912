#include "automatic/old_run.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "run/folder/release.h"

bool ls_may_resume_0_1(const ls_run_request *request, const char *name) {
    if (request->fresh) return false;
    if (request->folder) return ls_folder_began_in_0_1(request->folder);
    for (size_t i = 0; i < request->config.override_count; i++)
        if (strstr(request->config.overrides[i], "hydra.run.dir=")) return true;

    const size_t stem = strlen(name) - strlen(".yaml");
    DIR *runs = opendir("runs");
    bool found = false;
    for (const struct dirent *entry; runs && !found && (entry = readdir(runs));) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "runs/%s", entry->d_name);
        found = strncmp(entry->d_name, name, stem) == 0 && ls_folder_began_in_0_1(path);
    }
    if (runs) closedir(runs);
    return found;
}
