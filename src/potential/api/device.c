/* Opening a workspace's device, and evaluating frames on it. */
#include "base/device/choose.h"
#include "base/log.h"
#include "potential/api/handles.h"

uint64_t ls_workspace_device_visibility(void) {
    return ls_device_view((ls_device_wish){0});
}

ls_status ls_workspace_take_device(ls_workspace *workspace, const ls_workspace_options *options) {
    ls_device_wish wish = {.kind = LS_WISH_CPU};
    LS_CHECK(ls_device_wish_read(options->device, &wish));

    const size_t ranks = options->node_ranks ? options->node_ranks : 1;
    if (options->node_rank >= ranks)
        return ls_fail(LS_ERR_ARG, "node_rank is %zu, expected less than node_ranks, which is %zu",
                       options->node_rank, ranks);

    ls_devices devices;
    const ls_device_seat seat = {options->node_rank, ranks, .timeout = LS_DEVICE_TIMEOUT};
    LS_CHECK(ls_devices_open(wish, &seat, &devices));
    if (*devices.notice) ls_log(LS_LOG_NOTICE, "%s", devices.notice);
    if (devices.count == 0) return LS_OK;

    workspace->device = devices.list[0];
    return ls_device_evaluator_create(workspace->potential->model, workspace->device, options->skin,
                                      &workspace->on_device);
}

const char *ls_workspace_device(const ls_workspace *workspace) {
    return workspace->device ? ls_device_get_info(workspace->device)->title : "cpu";
}

static ls_status deliver(ls_workspace *workspace, size_t index, const ls_frame *frame, ls_request request) {
    if (request.features) {
        ls_device_evaluator_describe(workspace->on_device, index, request.features);
        return ls_workspace_check_features(workspace, frame->atom_count, request.features);
    }

    ls_prediction prediction;
    LS_CHECK(ls_device_evaluator_predict(workspace->on_device, index, frame, &prediction));
    if (request.results->atom_virials)
        request.found_virials = ls_device_evaluator_atom_virials(workspace->on_device, index);
    const ls_system whole = {.atom_count = frame->atom_count, .owned_count = frame->atom_count};
    return ls_workspace_deliver(workspace, &whole, &prediction, &request);
}

static ls_want want_of(const ls_request *requests, size_t count) {
    if (requests->features) return LS_WANT_FEATURES;
    for (size_t k = 0; k < count; k++)
        if (requests[k].results->atom_virials) return LS_WANT_ATOM_VIRIALS;
    return LS_WANT_FORCES;
}

ls_status ls_workspace_run_on_device(ls_workspace *workspace, const ls_typed_frame *frames,
                                     const ls_request *requests, size_t count, size_t *blamed) {
    const ls_want want = want_of(requests, count);
    for (size_t first = 0, taken; first < count; first += taken) {
        size_t faulty = count - first;
        ls_status status = ls_device_evaluator_run(workspace->on_device, frames + first, count - first, want,
                                                   &taken, &faulty);
        for (size_t k = 0; k < taken && status == LS_OK; k++)
            status = deliver(workspace, faulty = k, &frames[first + k].frame, requests[first + k]);

        if (status != LS_OK) *blamed = first + faulty;
        LS_CHECK(status);
    }
    return LS_OK;
}
