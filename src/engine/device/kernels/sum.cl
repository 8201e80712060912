/* The exact sum of element i of a tensor, in one precision. docs/same-bits.md gives the rule. */

FUNCTION ls_real TYPED(term_at)(GLOBAL const char *source, ls_term term, int64 i) {
    const int64 place = (int64)term.place * LS_TERM_GRAIN;
    return AT(const ls_real, source, place)[i];
}

/* The level that the element's terms need. One that is not finite raises the tensor's fault. */
FUNCTION int TYPED(needed_level)(GLOBAL char *memory, GLOBAL const char *source, GLOBAL const ls_term *terms,
                                 const ls_sum_job *job, int64 i) {
    limb largest = 0;
    for (int64 k = job->first_term; k < job->end_term; k++) {
        const limb size = (limb)BITS_OF_REAL(TYPED(term_at)(source, terms[k], i)) & MAGNITUDE_BITS;
        largest = size > largest ? size : largest;
    }
    if (level_of_largest(largest) != NOT_FINITE) return level_of_largest(largest);

    /* Find the first term that is not finite, so that the fault names its unit. */
    int64 k = job->first_term;
    while (fabs(TYPED(term_at)(source, terms[k], i)) <= DBL_MAX)
        k++;
    ATOMIC_MAX(AT(int, memory, REGION(faults)) + job->tensor, LS_FAULT_BASE - terms[k].row);
    return 0;
}

FUNCTION ls_real TYPED(rounded_total)(limb high, limb middle, limb low, int level) {
#if LS_BITS == 32
    const double total = (double)(((int64)high * 0x10000 + middle) * 0x10000 + low);
#else
    const double total = ((double)high * RADIX + (double)middle) * RADIX + (double)low;
#endif
    return (ls_real)(total * power_of_two(limb_exponent(level, 2)));
}

/* Adds the terms' digits at `level` to the limbs that earlier launches left at the level `held`.
 * limbs: [blocks, 3, LS_WORK_GROUP_THREADS] */
FUNCTION void TYPED(add_element)(GLOBAL char *memory, GLOBAL const char *source, GLOBAL const ls_term *terms,
                                 const ls_sum_job *job, int64 i, int held, int level, bool rounds) {
    GLOBAL limb *limbs = AT(limb, memory, job->limbs) + 3 * (i - THREAD) + THREAD;
    GLOBAL ls_real *sum = AT(ls_real, memory, job->sum) + i;
    if (level == 0) {
        if (rounds) *sum = 0;
        return;
    }

    /* As the level rises the limbs shift down, and the lowest drop out. */
    const int rise = held == 0 ? 3 : level - held;
    limb high = rise == 0 ? limbs[0] : 0;
    limb middle = rise <= 1 ? limbs[(1 - rise) * LS_WORK_GROUP_THREADS] : 0;
    limb low = rise <= 2 ? limbs[(2 - rise) * LS_WORK_GROUP_THREADS] : 0;

    /* Conversions truncate toward zero, and every other step is exact. */
    const ls_real scale = (ls_real)power_of_two(-limb_exponent(level, 0));
    for (int64 k = job->first_term; k < job->end_term; k++) {
        ls_real rest = TYPED(term_at)(source, terms[k], i) * scale;
        const limb first = (limb)rest;
        rest = (rest - (ls_real)first) * RADIX;
        const limb second = (limb)rest;
        high += first;
        middle += second;
        low += (limb)((rest - (ls_real)second) * RADIX);
    }

    if (rounds) {
        *sum = TYPED(rounded_total)(high, middle, low, level);
    } else {
        limbs[0] = high;
        limbs[LS_WORK_GROUP_THREADS] = middle;
        limbs[2 * LS_WORK_GROUP_THREADS] = low;
    }
}
