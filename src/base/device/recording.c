/* Commands that are kept to be queued again and again, as one graph where the driver has graphs. */
#include "base/device/queue.h"
#include "base/memory.h"

void ls_device_begin_recording(ls_device *device) {
    if (device->open_recording) ls_queue_note(device, ls_fail(LS_ERR_ARG, "a recording is open already"));

    ls_recording *recording;
    if (device->failure != LS_OK || !ls_queue_note(device, LS_ALLOC(recording, 1))) return;
    *recording = (ls_recording){.device = device, .next = device->recordings};
    device->recordings = device->open_recording = recording;
}

ls_status ls_recording_add(ls_recording *recording, const ls_command *command) {
    LS_CHECK(LS_RESERVE(recording->commands, recording->capacity, recording->count + 1));
    recording->commands[recording->count++] = *command;
    recording->launches += command->kind == LS_RUN_KERNEL;
    return LS_OK;
}

/* A profile times each launch by itself, so it cannot use a graph. */
static bool wants_graph(const ls_recording *recording) {
    const ls_device *device = recording->device;
    return device->driver->make_graph && !device->connection.times_launches && recording->count > 0 &&
           !recording->is_stale;
}

ls_status ls_device_end_recording(ls_device *device, ls_recording **out) {
    *out = NULL;
    ls_recording *recording = device->open_recording;
    device->open_recording = NULL;
    if (!recording)
        ls_queue_note(device, ls_fail(LS_ERR_ARG, "no recording is open"));
    else if (wants_graph(recording) && ls_queue_drain(device) && device->failure == LS_OK)
        ls_queue_note(device, device->driver->make_graph(device->connection.state, recording->commands,
                                                         recording->count, &recording->graph));

    if (device->failure == LS_OK)
        *out = recording;
    else
        ls_recording_destroy(recording);
    return ls_queue_status(device);
}

void ls_recording_replay(ls_recording *recording) {
    ls_device *device = recording->device;
    if (recording->is_stale) {
        ls_queue_note(device, ls_fail(LS_ERR_ARG, "a recording uses a buffer that has been destroyed"));
    } else if (recording->graph && !device->open_recording) {
        ls_queue_submit_graph(device, recording->graph);
        device->counts.launches += recording->launches;
    } else {
        for (size_t i = 0; i < recording->count; i++)
            ls_queue_submit(device, &recording->commands[i]);
    }
}

void ls_recording_destroy(ls_recording *recording) {
    if (!recording) return;
    ls_device *device = recording->device;
    if (recording->graph && ls_queue_drain(device))
        device->driver->release_graph(device->connection.state, recording->graph);

    LS_UNLINK(device->recordings, recording);
    free(recording->commands);
    free(recording);
}

static bool uses(const ls_command *command, const ls_buffer *buffer) {
    for (size_t i = 0; i < command->argument_count; i++)
        if (command->arguments[i].buffer == buffer) return true;
    return command->to == buffer || command->from == buffer;
}

void ls_recordings_forget(ls_device *device, const ls_buffer *buffer) {
    for (ls_recording *recording = device->recordings; recording; recording = recording->next)
        for (size_t i = 0; i < recording->count && !recording->is_stale; i++)
            recording->is_stale = uses(&recording->commands[i], buffer);
}
