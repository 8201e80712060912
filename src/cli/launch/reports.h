/* What a rank and the supervisor that launched it say to each other, over a socket in the session's folder.
 */
#ifndef LS_CLI_REPORTS_H
#define LS_CLI_REPORTS_H

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/un.h>
#include <time.h>

#include "base/status.h"

/* Set for the ranks: the session's folder, and the host that has it. */
#define LS_SESSION_VARIABLE "LS_SESSION"
#define LS_SESSION_HOST_VARIABLE "LS_SESSION_HOST"

enum { LS_EXIT_BAD_INPUT = 2, LS_EXIT_FAILED_CHECK = 3, LS_EXIT_STOPPED = 75 };

typedef enum {
    LS_REPORT_STARTED, /* the number is the rank */
    LS_REPORT_CLAIMED,
    LS_REPORT_CRASHED, /* the number is the signal */
    LS_REPORT_ENDED,   /* with all other ranks; the number is the exit status */
    LS_REPORT_FAILED,  /* the same, but the job has broken off, and the text says why */
} ls_report_kind;

enum { LS_REPORT_KINDS = LS_REPORT_FAILED + 1 }; /* a rank sends each at most once */

typedef struct {
    ls_report_kind kind;
    int number;
    char text[LS_ERROR_CAPACITY];
} ls_report;

typedef struct {
    char text[256];
} ls_host_name;

ls_host_name ls_this_host(void);

/* Returns false if the folder's path is too long for one. */
bool ls_session_address(const char *folder, struct sockaddr_un *address);

/* Safe in a signal handler. */
void ls_report_send(int connection, ls_report_kind kind, int number, const char *text);

/* Does not wait. Returns false once the rank has gone. */
bool ls_report_receive(int connection, ls_report *report);

/* The supervisor's answer to a rank's first report. It hands over its own standard output and error, so that
 * no line is lost or held up in MPI's launcher, and a terminal is still one. With them goes the reading end
 * of a pipe, the lifeline, whose other end the supervisor keeps. Each returns its end, or -1. */
int ls_welcome_send(int connection, time_t launch_time);
int ls_welcome_receive(int connection, time_t *launch_time);

/* Those of ls_catch_stop_signals(). */
sigset_t ls_stop_signals(void);

#endif
