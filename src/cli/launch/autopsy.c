#include "cli/launch/autopsy.h"

#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/process.h"
#include "base/text.h"
#include "cli/launch/protocol.h"
#include "cli/launch/session.h"

static void name_signal(ls_text *text, int number) {
    ls_text_printf(text, "signal %d (%s)", number, strsignal(number));
    if (number == SIGKILL) ls_text_printf(text, ", as happens when memory runs out");
}

static void describe_casualty(const ls_launch_state *state, ls_text *text) {
    const ls_rank_state *casualty = state->casualty;
    const bool is_launcher =
        state->plan->ranks == 1 && !state->plan->has_own_launcher && state->launcher_has_ended;
    const int status = state->launcher_status;
    const int number = casualty->crash                      ? casualty->crash
                       : is_launcher && WIFSIGNALED(status) ? WTERMSIG(status)
                                                            : 0;

    ls_text_printf(text, "rank %d (host %s) has died", casualty->rank, ls_this_host().text);
    if (number) {
        ls_text_printf(text, " of ");
        name_signal(text, number);
    } else if (is_launcher)
        ls_text_printf(text, " with exit status %d", WEXITSTATUS(status));
}

static void describe_launcher(const ls_launch_state *state, ls_text *text) {
    const char *name = state->plan->name;
    const int status = state->launcher_status;
    if (WIFSIGNALED(status)) {
        ls_text_printf(text, "%s was killed by ", name);
        name_signal(text, WTERMSIG(status));
    } else if (WEXITSTATUS(status) == LS_EXIT_NOT_STARTED && !state->plan->has_own_launcher)
        ls_text_printf(text, "cannot run %s, which --ranks needs: install Open MPI or MPICH", name);
    else
        ls_text_printf(text, "the ranks did not finish: %s ended with status %d", name, WEXITSTATUS(status));
}

static bool has_started(const ls_launch_state *state, size_t rank) {
    for (size_t i = 0; i < state->joined; i++)
        if (state->ranks[i].rank == (int)rank) return true;
    return false;
}

/* If MPI never finishes starting, its message names no rank. This adds the one that is frozen or missing. */
static void point_out_absentee(const ls_launch_state *state, ls_text *text) {
    for (const ls_rank_state *rank = state->ranks; rank < state->ranks + state->joined; rank++) {
        if (rank->process <= 0 || ls_process_look(rank->process).state != LS_PROCESS_STOPPED) continue;
        ls_text_printf(text, "; rank %d (host %s) is frozen", rank->rank, ls_this_host().text);
        return;
    }

    for (size_t rank = 0; rank < (state->plan->has_own_launcher ? 1 : state->plan->ranks); rank++) {
        if (has_started(state, rank)) continue;
        ls_text_printf(text, "; rank %zu has not started on %s", rank, ls_this_host().text);
        return;
    }
}

static void quote_log(int log, ls_text *text) {
    char start[2000] = "";
    if (log < 0 || pread(log, start, sizeof start - 1, 0) <= 0) return;
    for (char *rest = start, *line; (line = strsep(&rest, "\n"));)
        if (line[strspn(line, "-=* \t")]) ls_text_printf(text, "\n  %s", line);
}

/* The surviving ranks know which collective failed, and the supervisor may know which signal killed the
 * other. */
static void merge_accounts(const ls_launch_state *state, const char *testimony, ls_text *text) {
    static const char DIED[] = " has died";
    const char *death = strstr(testimony, DIED);
    if (state->casualty) {
        describe_casualty(state, text);
        ls_text_printf(text, "%s", death ? death + strlen(DIED) : "");
        return;
    }
    ls_text_printf(text, "%s", testimony);
    if (strstr(testimony, "not every rank reached")) point_out_absentee(state, text);
}

const char *ls_autopsy(const ls_launch_state *state, const char *testimony) {
    ls_text text = {0};
    const bool is_rank = state->plan->ranks == 1 && !state->plan->has_own_launcher;
    const bool was_killed = state->launcher_has_ended && WIFSIGNALED(state->launcher_status) && !is_rank;

    if (testimony)
        merge_accounts(state, testimony, &text);
    else if (state->casualty && !was_killed)
        describe_casualty(state, &text);
    else if (state->launcher_has_ended)
        describe_launcher(state, &text);
    else {
        ls_text_printf(&text, "%s did not start the ranks in time", state->plan->name);
        point_out_absentee(state, &text);
    }

    if (!testimony && !(state->casualty && state->casualty->crash)) quote_log(state->log, &text);
    ls_set_error("%s", ls_text_string(&text));
    ls_text_release(&text);
    return ls_last_error();
}
