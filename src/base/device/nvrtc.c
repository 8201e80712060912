#include "base/device/nvrtc.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/installed.h"
#include "base/memory.h"
#include "base/variable.h"

/* With these the arithmetic is the CPU's. */
static const char *const exact_options[] = {"--fmad=false", "--ftz=false", "--prec-div=true",
                                            "--prec-sqrt=true"};

enum { OLDEST_MAJOR = 11, NEWEST_LISTED = 20, MOST_ARCHITECTURES = 256 };

static ls_status check(const ls_nvrtc *nvrtc, unsigned code, const char *what) {
    return code ? ls_fail(LS_ERR_IO, "%s ended with %s", what, nvrtc->nvrtcGetErrorString(code)) : LS_OK;
}

#define CALL(nvrtc, name, ...) check(nvrtc, (nvrtc)->name(__VA_ARGS__), #name)

static bool knows(const ls_nvrtc *nvrtc, int architecture) {
    int count = 0, known[MOST_ARCHITECTURES];
    if (nvrtc->nvrtcGetNumSupportedArchs(&count) || count > MOST_ARCHITECTURES ||
        nvrtc->nvrtcGetSupportedArchs(known))
        return false;

    for (int i = 0; i < count; i++)
        if (known[i] == architecture) return true;
    return false;
}

/* Loads the first NVRTC of this major version that knows `architecture`, or just the first if that is 0.
 * `file` receives its path. */
static bool load(int major, int architecture, ls_nvrtc *nvrtc, char file[PATH_MAX]) {
    static const char *const names[] = {LS_NVRTC_FUNCTIONS(LS_FUNCTION_NAME)};
    const char *home = ls_variable("CUDA_HOME");
    const char *site = ls_site_packages(); /* NVIDIA's wheels lie there, in a folder by their version */
    char wheel[32] = "/nvidia/cuda_nvrtc/lib/";
    if (major > 12) snprintf(wheel, sizeof wheel, "/nvidia/cu%d/lib/", major);
    const char *const folders[][2] = {
        {home, "/lib64/"}, {home, "/lib/"}, {site, wheel}, {"", ""}, {"/usr/local/cuda", "/lib64/"}};

    for (size_t i = 0; i < LS_COUNT(folders); i++) {
        if (!folders[i][0]) continue;
        snprintf(file, PATH_MAX, "%s%slibnvrtc.so.%d%s", folders[i][0], folders[i][1], major,
                 major == 11 ? ".2" : "");
        if (ls_library_load(file, names, LS_COUNT(names), nvrtc) == LS_OK &&
            (!architecture || knows(nvrtc, architecture)))
            return true;
    }
    return false;
}

void ls_nvrtc_list(ls_text *text) {
    const size_t start = text->length;
    for (int wanted = NEWEST_LISTED; wanted >= OLDEST_MAJOR; wanted--) {
        ls_nvrtc nvrtc;
        char file[PATH_MAX];
        int major, minor;
        if (load(wanted, 0, &nvrtc, file) && !nvrtc.nvrtcVersion(&major, &minor))
            ls_text_printf(text, "%s%d.%d (%s)", text->length > start ? ", " : "", major, minor, file);
    }
}

/* NVRTC opens its second library by name alone, and the wheel of 13.0 does not look in its own folder. It
 * finds one that is loaded already, and complains itself if there is none. */
static void load_builtins(const char *nvrtc_file, int major, int minor) {
    const char *slash = strrchr(nvrtc_file, '/');
    if (!slash) return;
    char file[PATH_MAX];
    snprintf(file, sizeof file, "%.*s/libnvrtc-builtins.so.%d.%d", (int)(slash - nvrtc_file), nvrtc_file,
             major, minor);
    dlopen(file, RTLD_NOW | RTLD_LOCAL);
}

ls_status ls_nvrtc_open(int driver_major, int architecture, ls_nvrtc *nvrtc) {
    int major = driver_major, minor;
    char file[PATH_MAX];
    while (major >= OLDEST_MAJOR && !load(major, architecture, nvrtc, file))
        major--;
    if (major < OLDEST_MAJOR)
        return ls_fail(
            LS_ERR_INPUT,
            "no NVRTC of CUDA %d or earlier that knows sm_%d was found: install the package's extra "
            "[cuda], or set CUDA_HOME to a toolkit",
            driver_major, architecture);

    LS_CHECK(CALL(nvrtc, nvrtcVersion, &major, &minor));
    load_builtins(file, major, minor);
    snprintf(nvrtc->target, sizeof nvrtc->target, "--gpu-architecture=sm_%d", architecture);

    ls_text text = {0};
    ls_text_printf(&text, "NVRTC %d.%d %s", major, minor, nvrtc->target);
    for (size_t i = 0; i < LS_COUNT(exact_options); i++)
        ls_text_printf(&text, " %s", exact_options[i]);
    snprintf(nvrtc->description, sizeof nvrtc->description, "%s", ls_text_string(&text));
    const ls_status status = ls_text_status(&text);
    ls_text_release(&text);
    return status;
}

/* NVRTC hands out each of its results by a pair of calls. */
static ls_status append_result(const ls_nvrtc *nvrtc, ls_nvrtc_program program, bool is_log, ls_text *text) {
    size_t size;
    char *bytes;
    LS_CHECK(is_log ? CALL(nvrtc, nvrtcGetProgramLogSize, program, &size)
                    : CALL(nvrtc, nvrtcGetCUBINSize, program, &size));
    LS_CHECK(LS_ALLOC(bytes, size + 1));

    const ls_status status =
        is_log ? CALL(nvrtc, nvrtcGetProgramLog, program, bytes) : CALL(nvrtc, nvrtcGetCUBIN, program, bytes);
    ls_text_append(text, bytes, is_log ? strlen(bytes) : size);
    free(bytes);
    return status == LS_OK ? ls_text_status(text) : status;
}

ls_status ls_nvrtc_compile(const ls_nvrtc *nvrtc, const char *source, ls_text *binary, ls_text *report) {
    const char *options[LS_COUNT(exact_options) + 2];
    memcpy(options, exact_options, sizeof exact_options);
    int count = LS_COUNT(exact_options);
    options[count++] = nvrtc->target;
    options[count++] = report ? "--ptxas-options=-v" : "--disable-warnings";

    ls_nvrtc_program program;
    LS_CHECK(CALL(nvrtc, nvrtcCreateProgram, &program, source, "kernels", 0, NULL, NULL));

    ls_status status = CALL(nvrtc, nvrtcCompileProgram, program, count, options);
    if (status == LS_OK) {
        status = append_result(nvrtc, program, false, binary);
        if (status == LS_OK && report) status = append_result(nvrtc, program, true, report);
    } else {
        ls_text log = {0};
        if (append_result(nvrtc, program, true, &log) == LS_OK)
            ls_set_error("%s:\n%s", ls_last_error(), ls_text_string(&log));
        ls_text_release(&log);
    }

    nvrtc->nvrtcDestroyProgram(&program);
    return status;
}
