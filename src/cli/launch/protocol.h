/* What a rank and its supervisor say to each other, over a socket in the session's folder. */
#ifndef LS_CLI_LAUNCH_PROTOCOL_H
#define LS_CLI_LAUNCH_PROTOCOL_H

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
    LS_RANK_STARTED, /* the number is the rank */
    LS_RANK_CLAIMED,
    LS_RANK_CRASHED, /* the number is the signal */
    LS_RANK_ENDED,   /* with all other ranks; the number is the exit status */
    LS_RANK_FAILED,  /* the same, but the job has broken off, and the text says why */
} ls_rank_message_kind;

enum { LS_RANK_MESSAGE_KINDS = LS_RANK_FAILED + 1 }; /* a rank sends each at most once */

typedef struct {
    ls_rank_message_kind kind;
    int number;
    char text[LS_ERROR_CAPACITY];
} ls_rank_message;

typedef struct {
    char text[256];
} ls_host_name;

ls_host_name ls_this_host(void);

/* The address of the supervisor's socket. Returns false if the folder's path is too long for one. */
bool ls_session_address(const char *folder, struct sockaddr_un *address);

/* Safe in a signal handler. */
void ls_rank_message_send(int connection, ls_rank_message_kind kind, int number, const char *text);

/* Does not wait. Returns false once the rank has gone. */
bool ls_rank_message_receive(int connection, ls_rank_message *message);

/* The supervisor's answer to a rank's first message. It hands over its own standard output and error, so that
 * no line is lost or held up in MPI's launcher, and a terminal is still one. With them goes the reading end
 * of a pipe, the lifeline, whose other end the supervisor keeps. Each returns its end, or -1. */
int ls_welcome_send(int connection, time_t launch_time);
int ls_welcome_receive(int connection, time_t *launch_time);

/* The signals that ls_catch_stop_signals() catches. */
sigset_t ls_stop_signals(void);

#endif
