/* The threads under a team: how they start, and how one waits for another. The benchmark that projects a run
 * to many cores stands in for these two functions, so a team's threads must wait in no other way. */
#ifndef LS_BASE_THREADS_H
#define LS_BASE_THREADS_H

#include <stdatomic.h>
#include <stddef.h>

/* `started` may be fewer than were asked for. Thread 0 is the caller. */
typedef void (*ls_thread_body)(void *context, size_t thread, size_t started);

/* Returns when all have. */
void ls_threads_run(size_t count, ls_thread_body body, void *context);

/* Within a body: waits until the word differs from `seen`, and returns it. */
size_t ls_threads_await(const atomic_size_t *word, size_t seen);

/* For a loop that spins. */
static inline void ls_spin_pause(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

#endif
