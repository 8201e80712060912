#include "cli/quoting.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/printable.h"
#include "run/folder/folder.h"

#define PROGRAM "lockstep"

static size_t printable_span(const char *bytes, size_t length) {
    size_t span = 0;
    for (size_t next = 1; next && span < length; span += next)
        next = ls_printable_length(bytes + span, length - span);
    return span;
}

void ls_add_printable(ls_text *text, const char *bytes, size_t length) {
    for (size_t at = 0; at < length;) {
        const size_t span = printable_span(bytes + at, length - at);
        ls_text_append(text, bytes + at, span);
        at += span;
        if (at < length) ls_text_printf(text, "\\x%02x", (unsigned char)bytes[at++]);
    }
}

static bool needs_quotes(const char *word) {
    bool is_plain = *word && *word != '=';
    for (const char *at = word; *at; at++)
        is_plain &= isalnum((unsigned char)*at) || strchr("_-+=.,:/@%", *at);
    return !is_plain;
}

/* Only $'...' can spell a control character. It is used only for those, since older plain shells lack it. */
void ls_add_shell_word(ls_text *text, const char *word) {
    if (!needs_quotes(word)) {
        ls_text_printf(text, " %s", word);
        return;
    }

    const bool has_escapes = printable_span(word, strlen(word)) < strlen(word);
    ls_text_printf(text, has_escapes ? " $'" : " '");
    for (const char *at = word; *at; at++) {
        const unsigned char byte = (unsigned char)*at;
        if (has_escapes && (!isprint(byte) || strchr("\\'!", byte)))
            ls_text_printf(text, "\\%03o", byte);
        else
            ls_text_append(text, byte == '\'' ? "'\\''" : at, byte == '\'' ? 4 : 1);
    }
    ls_text_printf(text, "'");
}

static bool is_first_on_path(const char *program) {
    for (const char *folders = getenv("PATH"); folders && *folders;) {
        const int length = (int)strcspn(folders, ":");
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%.*s%s" PROGRAM, length, folders, length ? "/" : "");
        if (access(path, X_OK) == 0) return ls_same_file(path, program);
        folders += length + (folders[length] == ':');
    }
    return false;
}

/* Launched ranks are invoked by their whole path, which the bare name replaces if PATH leads to the same
 * file. */
void ls_start_command(ls_text *text, const char *invoked) {
    ls_text_printf(text, "   ");
    ls_add_shell_word(text, is_first_on_path(invoked) ? PROGRAM : invoked);
}
