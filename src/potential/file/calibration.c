#include "potential/file/calibration.h"

#include <jansson.h>
#include <stdbool.h>

static json_t *encode(double factor) {
    return factor > 0 ? json_real(factor) : json_null();
}

ls_status ls_calibration_write(ls_calibration calibration, char **text) {
    json_t *whole =
        json_pack("{so so}", "energy", encode(calibration.energy), "forces", encode(calibration.forces));
    *text = json_dumps(whole, JSON_COMPACT);
    json_decref(whole);
    return *text ? LS_OK
                 : ls_fail(LS_ERR_MEMORY, "out of memory while recording the committee's calibration");
}

static bool decode(const json_t *value, double *factor) {
    *factor = json_number_value(value);
    return json_is_null(value) || *factor > 0;
}

ls_status ls_calibration_read(const char *text, ls_calibration *calibration) {
    if (!text) return LS_OK;
    json_t *whole = json_loads(text, JSON_REJECT_DUPLICATES, NULL);
    const bool is_good = decode(json_object_get(whole, "energy"), &calibration->energy) &&
                         decode(json_object_get(whole, "forces"), &calibration->forces);
    json_decref(whole);
    return is_good ? LS_OK : ls_fail(LS_ERR_INPUT, "the committee's calibration is damaged");
}
