/* The archives of torch.save and torch.package: pickles, and a member for each tensor's storage. */
#ifndef LS_EXCHANGE_TORCH_READ_H
#define LS_EXCHANGE_TORCH_READ_H

#include "base/safetensors.h"
#include "exchange/torch/zip.h"
#include "pickle/pickle.h"

typedef struct {
    ls_pool *pool;
    ls_zip zip;
    const char *folder; /* the one that holds all members, with its slash */
    bool is_package;
    const ls_pickled *root; /* what was saved, or a package's eager model */
    size_t tensor_bytes;    /* handed out so far */
} ls_torch_file;

/* Whether the path is meant as a file of torch's, by its first bytes or else its name. */
bool ls_is_torch_file(const char *path);

/* Whether the path is meant as a file of torch's or a safetensors file. Unlike ls_is_torch_file(), it is
 * false for a zip archive of NumPy's arrays. */
bool ls_holds_weights(const char *path);

/* Everything lives in `pool`. Compiled and deployed models are refused with advice. */
ls_status ls_torch_read(ls_pool *pool, const char *path, ls_torch_file *file);

/* By its name within the folder, or NULL. */
const ls_zip_member *ls_torch_member(const ls_torch_file *file, const char *name);

/* A float32 or float64 tensor or parameter, in row-major order. `name` must outlive it. */
ls_status ls_torch_tensor(ls_torch_file *file, const ls_pickled *record, const char *name,
                          ls_named_array *out);

/* The same for a tensor of any real, integer or boolean type. It comes as float64. */
ls_status ls_torch_numbers(ls_torch_file *file, const ls_pickled *record, const char *name,
                           ls_named_array *out);

#endif
