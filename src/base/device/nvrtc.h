/* NVIDIA's compiler, which is not a part of its driver and needs no GPU. */
#ifndef LS_BASE_DEVICE_NVRTC_H
#define LS_BASE_DEVICE_NVRTC_H

#include "base/device/cuda_api.h"
#include "base/device/library.h"
#include "base/text.h"

typedef struct {
    LS_NVRTC_FUNCTIONS(LS_FUNCTION_POINTER)
    char target[40];       /* the option that names the architecture */
    char description[256]; /* its version and all its options */
} ls_nvrtc;

/* Loads the newest NVRTC whose output a driver of CUDA `driver_major` can run, and that knows `architecture`,
 * which is 90 for sm_90. */
ls_status ls_nvrtc_open(int driver_major, int architecture, ls_nvrtc *nvrtc);

/* Appends the release and the file of each NVRTC that ls_nvrtc_open() could choose. */
void ls_nvrtc_list(ls_text *text);

/* Appends the machine code to `binary`, and unless `report` is NULL, each kernel's use of registers to it. */
ls_status ls_nvrtc_compile(const ls_nvrtc *nvrtc, const char *source, ls_text *binary, ls_text *report);

#endif
