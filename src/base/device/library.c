#include "base/device/library.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

#include "base/memory.h"
#include "base/team.h"

ls_status ls_library_load(const char *file, const char *const *names, size_t count, void *functions) {
    void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    if (!library) return ls_fail(LS_ERR_INPUT, "%s", dlerror());

    for (size_t i = 0; i < count; i++) {
        void *function = dlsym(library, names[i]);
        if (!function) return ls_fail(LS_ERR_INPUT, "%s is too old: it lacks %s", file, names[i]);
        memcpy((char *)functions + i * sizeof function, &function, sizeof function);
    }
    return LS_OK;
}

/* Without turns, a second thread would save the handlers that the first one's driver had just installed. */
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;

void ls_host_save(ls_host_state *host) {
    static const int sent_by_others[] = {SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU};

    pthread_mutex_lock(&turn);
    for (int number = 1; number < (int)LS_COUNT(host->actions); number++)
        sigaction(number, NULL, &host->actions[number]);
    host->float_modes = ls_float_modes_enter();

    sigset_t held;
    sigemptyset(&held);
    for (size_t i = 0; i < LS_COUNT(sent_by_others); i++)
        sigaddset(&held, sent_by_others[i]);
    pthread_sigmask(SIG_BLOCK, &held, &host->mask);
}

void ls_host_restore(const ls_host_state *host) {
    for (int number = 1; number < (int)LS_COUNT(host->actions); number++) {
        struct sigaction now;
        if (sigaction(number, NULL, &now) == 0 && now.sa_handler != host->actions[number].sa_handler)
            sigaction(number, &host->actions[number], NULL);
    }

    ls_float_modes_leave(&host->float_modes);
    pthread_sigmask(SIG_SETMASK, &host->mask, NULL);
    pthread_mutex_unlock(&turn);
}
