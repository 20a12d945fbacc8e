#include "tests/injector.h"

#include "compiler/job.h"
#include "runtime/context.h"

#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

// The build gives the linker --wrap for each name that is defined so. REAL(name) is then the function itself.
#define REAL(name) __real_##name
#define WRAP(name, type, ...)        \
    type __real_##name(__VA_ARGS__); \
    type __wrap_##name(__VA_ARGS__); \
    type __wrap_##name(__VA_ARGS__)

static fault current;
static atomic_long requests;

bool injector_strikes(fault_kind kind) {
    if (kind != current.kind)
        return false;
    long earlier = requests++;
    return current.is_lasting ? earlier >= current.allowed : earlier == current.allowed;
}

static bool strikes_with(fault_kind kind, int error) {
    bool strikes = injector_strikes(kind);
    errno = strikes ? error : errno;
    return strikes;
}

// A program may give Jansson an allocator, though a library may not. Jansson 2.14 overlooks a failure to double the
// buffer of its lexer, so sizes that could be that one are left alone.
static void *allocate_for_jansson(size_t size) {
    bool is_doubling = size >= 32 && (size & (size - 1)) == 0;
    return !is_doubling && strikes_with(FAULT_HOST_MEMORY, ENOMEM) ? NULL : malloc(size);
}

void injector_start(fault planned) {
    json_set_alloc_funcs(allocate_for_jansson, free);
    current = planned;
    requests = 0;
}

long injector_stop(void) {
    current = (fault){0};
    return requests;
}

// ---- Host memory

static void request_memory(void) {
    if (injector_strikes(FAULT_HOST_MEMORY))
        memory_fail_after(0);
}

WRAP(memory_allocate, void *, size_t count, size_t size) {
    request_memory();
    return REAL(memory_allocate)(count, size);
}

WRAP(memory_allocate_unset, void *, size_t size) {
    request_memory();
    return REAL(memory_allocate_unset)(size);
}

WRAP(memory_resize, void *, void *memory, size_t count, size_t size) {
    request_memory();
    return REAL(memory_resize)(memory, count, size);
}

WRAP(memory_copy_string, char *, const char *string) {
    request_memory();
    return REAL(memory_copy_string)(string);
}

static _Thread_local int open_compilations;

WRAP(job_run, gpuc_status, compile_job *self, void (*work)(compile_job *self, void *state), void *state) {
    open_compilations++;
    gpuc_status status = REAL(job_run)(self, work, state);
    open_compilations--;
    return status;
}

// With other sizes, any request could be the one that needs a new block. A compilation makes many thousands, which all
// have one way out, so there only the blocks fail.
WRAP(arena_allocate, void *, arena *pool, size_t count, size_t size) {
    if (open_compilations > 0 || !injector_strikes(FAULT_HOST_MEMORY))
        return REAL(arena_allocate)(pool, count, size);
    memory_fail_after(0);
    return REAL(memory_allocate)(count, size);
}

// ---- Device memory

static const device_operations *usual_operations;

static device_buffer *allocate_buffer(device *self, uint64_t size) {
    return usual_operations->allocate(self, injector_strikes(FAULT_DEVICE_MEMORY) ? UINT64_C(1) << 60 : size);
}

void injector_watch(gpuc_context *context) {
    static device_operations watched;
    usual_operations = context->device->operations;
    watched = *usual_operations;
    watched.allocate = allocate_buffer;
    context->device->operations = &watched;
}

// ---- The disk

static bool disk_fails(void) {
    if (injector_strikes(FAULT_DEATH))
        raise(SIGKILL);
    return strikes_with(FAULT_FULL_DISK, ENOSPC);
}

WRAP(mkdir, int, const char *path, mode_t mode) {
    return access(path, F_OK) != 0 && disk_fails() ? -1 : REAL(mkdir)(path, mode);
}

WRAP(mkdtemp, char *, char *pattern) {
    return disk_fails() ? NULL : REAL(mkdtemp)(pattern);
}

WRAP(mkostemp, int, char *pattern, int flags) {
    return disk_fails() || strikes_with(FAULT_SYSTEM_LIMIT, EMFILE) ? -1 : REAL(mkostemp)(pattern, flags);
}

WRAP(open, int, const char *path, int flags, ...) {
    va_list arguments;
    va_start(arguments, flags);
    int mode = flags & O_CREAT ? va_arg(arguments, int) : 0;
    va_end(arguments);
    bool fails = flags & O_CREAT ? disk_fails() : false;
    fails = fails || (((flags & O_CREAT) || access(path, F_OK) == 0) && strikes_with(FAULT_SYSTEM_LIMIT, EMFILE));
    return fails ? -1 : REAL(open)(path, flags, mode);
}

// Each is taken in two halves, so that a fault can come between them.
WRAP(write, ssize_t, int file, const void *bytes, size_t size) {
    static _Thread_local bool is_second_half;
    if (current.kind != FAULT_FULL_DISK && current.kind != FAULT_DEATH)
        return REAL(write)(file, bytes, size);
    bool fails = disk_fails();
    is_second_half = is_second_half || size < 2;
    size_t taken = is_second_half ? size : size / 2;
    is_second_half = !is_second_half && !fails;
    return fails ? -1 : REAL(write)(file, bytes, taken);
}

WRAP(fsync, int, int file) {
    return disk_fails() ? -1 : REAL(fsync)(file);
}

// A file system on a network may tell only now.
WRAP(close, int, int file) {
    bool was_written = (fcntl(file, F_GETFL) & O_ACCMODE) == O_WRONLY;
    int result = REAL(close)(file);
    return was_written && disk_fails() ? -1 : result;
}

WRAP(rename, int, const char *from, const char *to) {
    return disk_fails() ? -1 : REAL(rename)(from, to);
}

// ---- The system's limits

static atomic_long live_mappings;

long injector_live_mappings(void) {
    return live_mappings;
}

WRAP(mmap, void *, void *address, size_t size, int protection, int flags, int file, off_t offset) {
    void *mapping = strikes_with(FAULT_SYSTEM_LIMIT, ENOMEM)
                        ? MAP_FAILED
                        : REAL(mmap)(address, size, protection, flags, file, offset);
    live_mappings += mapping != MAP_FAILED;
    return mapping;
}

WRAP(munmap, int, void *address, size_t size) {
    live_mappings--;
    return REAL(munmap)(address, size);
}

WRAP(pthread_create, int, pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *), void *state) {
    return injector_strikes(FAULT_SYSTEM_LIMIT) ? EAGAIN : REAL(pthread_create)(thread, attributes, run, state);
}

WRAP(posix_spawn, int, pid_t *child, const char *path, const posix_spawn_file_actions_t *actions,
     const posix_spawnattr_t *attributes, char *const *arguments, char *const *environment) {
    if (injector_strikes(FAULT_SYSTEM_LIMIT))
        return EAGAIN;
    return REAL(posix_spawn)(child, path, actions, attributes, arguments, environment);
}
