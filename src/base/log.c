#include "base/log.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>

static struct {
    ls_log_handler handler;
    void *context;
    atomic_int mutes;
} sink;

void ls_set_log_handler(ls_log_handler handler, void *context) {
    sink.handler = handler;
    sink.context = context;
}

void ls_log_mute(bool muted) {
    sink.mutes += muted ? 1 : -1;
}

void ls_log(ls_log_level level, const char *format, ...) {
    if (!sink.handler || sink.mutes > 0) return;

    char message[LS_ERROR_CAPACITY];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    sink.handler(sink.context, level, message);
}
