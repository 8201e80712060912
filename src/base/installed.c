#include "base/installed.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static char site_packages[PATH_MAX];

static void find_site_packages(void) {
    static const char INSIDE[] = "/lockstep/_bin/liblockstep_base.";
    Dl_info self;
    char *inside = NULL;

    if (dladdr(INSIDE, &self) && realpath(self.dli_fname, site_packages))
        inside = strstr(site_packages, INSIDE);
    *(inside ? inside : site_packages) = '\0';
}

const char *ls_site_packages(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_site_packages);
    return *site_packages ? site_packages : NULL;
}
