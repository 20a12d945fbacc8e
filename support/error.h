// The per-thread last error, and the check of a caller's option struct.
#ifndef SUPPORT_ERROR_H
#define SUPPORT_ERROR_H

#include <gpuc.h>

#define PRINTF_LIKE(format_index, first_argument) __attribute__((format(printf, format_index, first_argument)))

// Replaces the last error and returns `code`. The arguments may include the message that is being replaced.
gpuc_status fail(gpuc_status code, const char *format, ...) PRINTF_LIKE(2, 3);

// Puts "TEXT: " before the last error, which keeps its code and its place. Returns that code.
gpuc_status fail_within(const char *format, ...) PRINTF_LIKE(1, 2);

// Gives the last error a place in a kernel's source.
void fail_locate(const char *file, int line, int column);

// The status for a NULL that flowed in from an earlier failure, whose error stands. If there was none, the NULL is
// the caller's own, and this reports it.
gpuc_status fail_propagated(void);

// While this thread is muted, failures leave the last error as it is. It is for work whose failure is no error.
// Returns whether it was muted before.
bool mute_errors(bool muted);

// The code of the latest failure since this thread was last muted, or GPUC_OK.
gpuc_status muted_failure(void);

// Copies a caller's option struct, which begins with its size, into the library's own. Fields that the caller does not
// know, and all of them if `given` is NULL, become zero. Fields that the library does not know must be zero.
gpuc_status read_options(const char *type_name, const void *given, void *options, size_t size);

#endif
