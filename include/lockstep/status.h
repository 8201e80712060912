/* How a call reports failure, and where the library's messages go. */
#ifndef LOCKSTEP_STATUS_H
#define LOCKSTEP_STATUS_H

#define LS_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

/** Later releases may add codes: treat anything but LS_OK as a failure. */
typedef enum {
    LS_OK = 0,
    LS_ERR_ARG = 1,     /**< The caller passed a bad argument, or called out of order. */
    LS_ERR_INPUT = 2,   /**< A file or setting from the user is missing or wrong. */
    LS_ERR_IO = 3,      /**< The system failed to read or write. */
    LS_ERR_MEMORY = 4,  /**< An allocation failed. */
    LS_ERR_COMM = 5,    /**< Ranks could not communicate. */
    LS_ERR_NUMERIC = 6, /**< A loss or gradient is not finite. */
} ls_status;

/** The cause of this thread's last failure. The text stays valid until the thread's next failure. */
LS_API const char *ls_last_error(void);

typedef enum { LS_LOG_INFO = 0, LS_LOG_NOTICE = 1, LS_LOG_WARNING = 2 } ls_log_level;

/** Receives one message, without a final newline. It may be called from any thread. */
typedef void (*ls_log_handler)(void *context, ls_log_level level, const char *message);

/** Sets the process's handler. With none, which is the default, the library prints nothing.
 *  Call it while no other thread is inside the library. */
LS_API void ls_set_log_handler(ls_log_handler handler, void *context);

#ifdef __cplusplus
}
#endif
#endif
