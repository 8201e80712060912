#include "cli/launch/reports.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/memory.h"

typedef struct {
    int output, errors, lifeline;
} gifts;

ls_host_name ls_this_host(void) {
    ls_host_name host = {""};
    gethostname(host.text, sizeof host.text - 1);
    return host;
}

bool ls_session_address(const char *folder, struct sockaddr_un *address) {
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    return snprintf(address->sun_path, sizeof address->sun_path, "%s/ranks", folder) <
           (int)sizeof address->sun_path;
}

void ls_report_send(int connection, ls_report_kind kind, int number, const char *text) {
    ls_report report = {.kind = kind, .number = number};
    const size_t length = strnlen(text, sizeof report.text - 1);
    memcpy(report.text, text, length);
    send(connection, &report, offsetof(ls_report, text) + length, MSG_NOSIGNAL);
}

bool ls_report_receive(int connection, ls_report *report) {
    *report = (ls_report){0};
    return recv(connection, report, sizeof *report - 1, MSG_DONTWAIT) > 0;
}

typedef struct {
    struct msghdr message;
    struct iovec part;
    time_t launch_time;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(gifts))];
} envelope;

static void address_envelope(envelope *mail, time_t launch_time) {
    *mail = (envelope){.part = {&mail->launch_time, sizeof launch_time}, .launch_time = launch_time};
    mail->message = (struct msghdr){.msg_iov = &mail->part,
                                    .msg_iovlen = 1,
                                    .msg_control = mail->control,
                                    .msg_controllen = sizeof mail->control};
}

int ls_welcome_send(int connection, time_t launch_time) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) return -1;
    envelope mail;
    address_envelope(&mail, launch_time);
    const gifts given = {STDOUT_FILENO, STDERR_FILENO, ends[0]};
    const struct cmsghdr head = {
        .cmsg_len = CMSG_LEN(sizeof given), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(mail.control, &head, sizeof head);
    memcpy(mail.control + CMSG_LEN(0), &given, sizeof given);
    sendmsg(connection, &mail.message, MSG_NOSIGNAL);
    close(ends[0]);
    return ends[1];
}

int ls_welcome_receive(int connection, time_t *launch_time) {
    envelope mail;
    address_envelope(&mail, 0);
    gifts given;
    if (recvmsg(connection, &mail.message, MSG_CMSG_CLOEXEC) <= 0 ||
        mail.message.msg_controllen < CMSG_LEN(sizeof given))
        return -1;
    memcpy(&given, mail.control + CMSG_LEN(0), sizeof given);
    *launch_time = mail.launch_time;
    dup2(given.output, STDOUT_FILENO);
    dup2(given.errors, STDERR_FILENO);
    close(given.output);
    close(given.errors);
    return given.lifeline;
}

sigset_t ls_stop_signals(void) {
    static const int stops[] = {SIGTERM, SIGINT, SIGHUP, SIGUSR1, SIGUSR2, SIGXCPU};
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < LS_COUNT(stops); i++)
        sigaddset(&signals, stops[i]);
    return signals;
}
