/* The handlers of the signals that ask a run to stop. */
#include "lockstep/stop.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "base/clock.h"
#include "base/memory.h"

/* A second SIGINT within this many seconds is taken for an echo of the first. `timeout` signals its child
 * and then its process group, and a wrapper such as a task runner passes on what the terminal has sent to
 * both. */
static const double SAME_SENDERS_ECHO = 0.1, OTHER_SENDERS_ECHO = 1;

static const int signals[] = {SIGTERM, SIGINT, SIGUSR1, SIGHUP, SIGUSR2, SIGXCPU};
static struct sigaction earlier[LS_COUNT(signals)];
static bool catching, is_caught[LS_COUNT(signals)];

static atomic_int first_signal;
static atomic_flag interrupted = ATOMIC_FLAG_INIT;
static _Atomic double interrupted_at;
static atomic_int interrupted_by; /* a process, or 0 for the terminal */

static bool is_second_interrupt(const siginfo_t *info) {
    const int sender = info->si_code == SI_KERNEL ? 0 : info->si_pid;
    if (!atomic_flag_test_and_set(&interrupted)) {
        interrupted_by = sender;
        interrupted_at = ls_now();
        return false;
    }

    if (interrupted_at == 0) return false; /* another thread is noting the first */
    const double echo = sender != interrupted_by ? OTHER_SENDERS_ECHO : sender ? SAME_SENDERS_ECHO : 0;
    return ls_now() - interrupted_at >= echo;
}

static void note_signal(int number, siginfo_t *info, void *context) {
    (void)context;
    atomic_compare_exchange_strong(&first_signal, &(int){0}, number);

    /* A second Ctrl-C ends the process at once. */
    if (number != SIGINT || !is_second_interrupt(info)) return;
    signal(SIGINT, SIG_DFL);
    raise(SIGINT);
}

/* SIGHUP, SIGUSR2 and SIGXCPU are caught only where they would end the process, since nohup or the program
 * may have a use for them. */
static bool is_ours_to_catch(int number, const struct sigaction *action) {
    if (number == SIGTERM || number == SIGUSR1) return true;
    return number == SIGINT ? action->sa_handler != SIG_IGN : action->sa_handler == SIG_DFL;
}

void ls_catch_stop_signals(void) {
    if (catching) return;
    catching = true;

    const struct sigaction action = {.sa_sigaction = note_signal, .sa_flags = SA_SIGINFO | SA_RESTART};
    for (size_t i = 0; i < LS_COUNT(signals); i++) {
        sigaction(signals[i], NULL, &earlier[i]);
        is_caught[i] = is_ours_to_catch(signals[i], &earlier[i]);
        if (is_caught[i]) sigaction(signals[i], &action, NULL);
    }
}

void ls_release_stop_signals(void) {
    for (size_t i = 0; catching && i < LS_COUNT(signals); i++)
        if (is_caught[i]) sigaction(signals[i], &earlier[i], NULL);

    catching = false;
    first_signal = 0;
    interrupted_at = 0;
    atomic_flag_clear(&interrupted);
}

int ls_stop_signal(void) {
    return first_signal;
}
