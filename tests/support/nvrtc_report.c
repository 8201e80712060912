/* Usage: nvrtc_report FILE...
 * Compiles the files of LS_KERNEL_DUMP as the CUDA driver would for sm_90, which needs no GPU, and prints
 * each kernel's name, registers, bytes of spills and bytes of stack. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "base/device/nvrtc.h"
#include "base/file.h"
#include "base/memory.h"

enum { NEWEST_CUDA = 13, ARCHITECTURE = 90 };

/* The number that ends just before the first `words` of `text`. */
static long number_before(const char *text, const char *words) {
    const char *end = strstr(text, words), *start = end;
    if (!end) return -1;
    while (start > text && start[-1] != ' ')
        start--;
    return strtol(start, NULL, 10);
}

static ls_status print_kernels(const char *report) {
    static const char opening[] = "Compiling entry function '";
    for (const char *entry = report; (entry = strstr(entry, opening));) {
        entry += strlen(opening);
        const long registers = number_before(entry, " registers"),
                   stack = number_before(entry, " bytes stack frame");
        const long stores = number_before(entry, " bytes spill stores");
        if (registers < 0 || stack < 0 || stores < 0)
            return ls_fail(LS_ERR_IO, "cannot read this report:\n%s", report);
        printf("%.*s\t%ld\t%ld\t%ld\n", (int)strcspn(entry, "'"), entry, registers, stores, stack);
    }
    return LS_OK;
}

static ls_status report_on(const ls_nvrtc *nvrtc, const char *path) {
    char *source;
    size_t size;
    LS_CHECK(ls_file_read(path, SIZE_MAX, &source, &size));
    ls_text binary = {0}, report = {0};
    ls_status status = ls_nvrtc_compile(nvrtc, source, &binary, &report);
    if (status == LS_OK) status = print_kernels(ls_text_string(&report));
    ls_text_release(&binary);
    ls_text_release(&report);
    free(source);
    return status == LS_OK ? LS_OK : ls_fail_within(status, "%s", path);
}

int main(int argc, char **argv) {
    ls_nvrtc nvrtc;
    ls_status status = ls_nvrtc_open(NEWEST_CUDA, ARCHITECTURE, &nvrtc);
    for (int i = 1; i < argc && status == LS_OK; i++)
        status = report_on(&nvrtc, argv[i]);
    if (status != LS_OK) fprintf(stderr, "%s\n", ls_last_error());
    return status == LS_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
