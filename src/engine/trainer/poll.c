#include "engine/trainer/poll.h"

#include "lockstep/stop.h"

enum { BUSY, HALT };

ls_status ls_poll_close(ls_poll *poll) {
    ls_request *request = poll->request;
    poll->request = NULL;
    poll->is_open = false;
    return ls_request_wait(request);
}

ls_status ls_poll_round(ls_poll *poll, bool is_busy, bool has_failed, bool *goes_on) {
    const bool has_answer = poll->is_open;
    *goes_on = false;
    LS_CHECK(ls_poll_close(poll));
    if (has_answer && (poll->votes[HALT] || !poll->votes[BUSY])) return LS_OK;

    poll->votes[BUSY] = (int8_t)is_busy;
    poll->votes[HALT] = (int8_t)(has_failed || ls_stop_signal() != 0);
    *goes_on = poll->is_open = true;
    return ls_world_start_all_reduce(poll->world, LS_MAX_I8, poll->votes, sizeof poll->votes, &poll->request);
}
