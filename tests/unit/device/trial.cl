/* x[i] = x[i] * factor + addend, for i < count */
KERNEL(32) scale(GLOBAL char *memory, int64 offset, int64 count, double factor, int64 addend) {
    GLOBAL double *x = AT(double, memory, offset);
    const int i = GROUP * 32 + THREAD;
    if (i < count) x[i] = x[i] * factor + (double)addend;
}

/* Turns each group's 32 numbers round. */
KERNEL(32) reverse(GLOBAL double *x) {
    SHARED double row[32];
    row[THREAD] = x[GROUP * 32 + THREAD];
    BARRIER();
    x[GROUP * 32 + THREAD] = row[31 - THREAD];
}

/* The same without its barrier. */
KERNEL(32) race(GLOBAL double *x) {
    SHARED double row[32];
    row[THREAD] = x[GROUP * 32 + THREAD];
    x[GROUP * 32 + THREAD] = row[31 - THREAD];
}

KERNEL(1) spin_while(volatile GLOBAL int *flag) {
    while (*flag) {
    }
}
