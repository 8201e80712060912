#include "cli/launch/protocol.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/memory.h"

typedef struct {
    int output, errors, lifeline;
} descriptors;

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

void ls_rank_message_send(int connection, ls_rank_message_kind kind, int number, const char *text) {
    ls_rank_message message = {.kind = kind, .number = number};
    const size_t length = strnlen(text, sizeof message.text - 1);
    memcpy(message.text, text, length);
    send(connection, &message, offsetof(ls_rank_message, text) + length, MSG_NOSIGNAL);
}

bool ls_rank_message_receive(int connection, ls_rank_message *message) {
    *message = (ls_rank_message){0};
    return recv(connection, message, sizeof *message - 1, MSG_DONTWAIT) > 0;
}

typedef struct {
    struct msghdr message;
    struct iovec part;
    time_t launch_time;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(descriptors))];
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
    const descriptors given = {STDOUT_FILENO, STDERR_FILENO, ends[0]};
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
    descriptors given;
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
