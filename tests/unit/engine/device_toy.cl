/* As spread() in device_toy.c. */
KERNEL(64)
spread(GLOBAL char *to, int64 to_place, int64 count, GLOBAL const char *from, int64 from_place,
       int64 from_count, int64 is_double, int64 seed, double offset) {
    const int i = GROUP * 64 + THREAD;
    if (i >= count) return;
    const double read = is_double ? AT(const double, from, from_place)[i % from_count]
                                  : AT(const float, from, from_place)[i % from_count];
    const double value = toy_noise((unsigned)seed, i) * (offset + read);
    if (is_double)
        AT(double, to, to_place)[i] = value;
    else
        AT(float, to, to_place)[i] = (float)value;
}
