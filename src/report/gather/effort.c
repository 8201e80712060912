#include "report/gather/effort.h"

static size_t common_divisor(size_t a, size_t b) {
    return b ? common_divisor(b, a % b) : a;
}

/* A stride near the golden section of the count, with no divisor in common with it, visits each frame
 * once. */
ls_even_order ls_even_order_of(const ls_subset *frames) {
    static const double GOLDEN_SECTION = 0.6180339887498949;
    size_t stride = (size_t)(GOLDEN_SECTION * (double)frames->count);
    while (frames->count && common_divisor(frames->count, stride) != 1)
        stride++;
    return (ls_even_order){frames, stride, 0};
}

ls_sample ls_even_order_next(ls_even_order *order) {
    const size_t index = order->next;
    order->next = (index + order->stride) % order->frames->count;
    return ls_subset_sample(order->frames, index);
}
