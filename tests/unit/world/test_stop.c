#include <signal.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "lockstep/stop.h"
#include "support/check.h"

TEST(the_first_signal_is_kept_until_the_signals_are_released) {
    signal(SIGUSR1, SIG_IGN);
    ls_catch_stop_signals();
    ls_catch_stop_signals();
    assert_int_equal(ls_stop_signal(), 0);
    raise(SIGUSR1);
    raise(SIGTERM);
    raise(SIGTERM);
    assert_int_equal(ls_stop_signal(), SIGUSR1);
    ls_release_stop_signals();
    assert_int_equal(ls_stop_signal(), 0);
    assert_true(signal(SIGUSR1, SIG_DFL) == SIG_IGN);
}

TEST(an_ignored_interrupt_stays_ignored) {
    signal(SIGINT, SIG_IGN);
    ls_catch_stop_signals();
    raise(SIGINT);
    assert_int_equal(ls_stop_signal(), 0);
    ls_release_stop_signals();
    signal(SIGINT, SIG_DFL);
}

TEST(a_later_second_interrupt_ends_the_process) {
    const pid_t child = fork();
    if (child == 0) {
        ls_catch_stop_signals();
        raise(SIGINT);
        if (ls_stop_signal() != SIGINT) _exit(1);
        nanosleep(&(struct timespec){.tv_nsec = 150000000}, NULL); /* longer than an echo takes */
        raise(SIGINT);
        _exit(2);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGINT);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_signal_is_kept_until_the_signals_are_released),
        cmocka_unit_test(an_ignored_interrupt_stays_ignored),
        cmocka_unit_test(a_later_second_interrupt_ends_the_process),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
