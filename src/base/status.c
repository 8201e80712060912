#include "base/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char last_error[LS_ERROR_CAPACITY];

const char *ls_last_error(void) {
    return last_error;
}

void ls_set_error(const char *format, ...) {
    char message[LS_ERROR_CAPACITY]; /* the arguments may point into last_error */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    memcpy(last_error, message, strlen(message) + 1);
}

void ls_prefix_error(const char *format, ...) {
    char context[LS_ERROR_CAPACITY];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);

    ls_set_error("%s: %s", context, last_error);
}
