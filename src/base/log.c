#include "base/log.h"

#include <stdarg.h>
#include <stdio.h>

static struct {
    ls_log_handler handler;
    void *context;
    bool muted;
} sink;

void ls_set_log_handler(ls_log_handler handler, void *context) {
    sink.handler = handler;
    sink.context = context;
}

void ls_log_mute(bool muted) {
    sink.muted = muted;
}

void ls_log(ls_log_level level, const char *format, ...) {
    if (!sink.handler || sink.muted) return;
    char message[LS_ERROR_CAPACITY];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    sink.handler(sink.context, level, message);
}
