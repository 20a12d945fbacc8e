// dlopen() takes only a path, and answers from its own list if it has an object of that path open, whatever the file
// now holds. So each path is used once.
#define _GNU_SOURCE // NOLINT: for memfd_create() and mkostemp()
#include "runtime/cpu/program.h"

#include "support/file.h"
#include "support/memory.h"
#include "support/scratch.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    REASON_CAPACITY = 512
};

static void *give_reason(char reason[REASON_CAPACITY], const char *why) {
    snprintf(reason, REASON_CAPACITY, "%s", why);
    return NULL;
}

static void *write_and_open(int file, const char *path, const launch_code *code, char reason[REASON_CAPACITY]) {
    if (!file_write_all(file, code->code, code->code_size))
        return give_reason(reason, strerror(errno));
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    return library ? library : give_reason(reason, dlerror());
}

static void *open_from_file(const launch_code *code, char **kept_path, char reason[REASON_CAPACITY]) {
    static atomic_ulong serial;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.4000s/" SCRATCH_PREFIX "%lu-XXXXXX", temporary_folder(), serial++);
    int file = mkostemp(path, O_CLOEXEC);
    if (file < 0)
        return give_reason(reason, strerror(errno));
    void *library = write_and_open(file, path, code, reason);
    close(file);
    if (library && kept_path)
        *kept_path = memory_copy_string(path);
    if (!kept_path || !*kept_path)
        unlink(path);
    return library;
}

// For a temporary folder that is full, read-only or mounted noexec. It comes second because a debugger that attaches
// later opens this path, and finds whatever the descriptor has become. Descriptors are reused, so the path spells out
// the file's inode in separators that mean nothing.
static void *open_from_memory(const launch_code *code, char reason[REASON_CAPACITY]) {
    char process[32] = {0};
    struct stat status;
    int file = memfd_create("gpuc", MFD_CLOEXEC);
    if (file < 0)
        return give_reason(reason, strerror(errno));
    void *library = NULL;
    if (fstat(file, &status) == 0 && readlink("/proc/self", process, sizeof process - 1) > 0) {
        char path[256];
        int length = snprintf(path, sizeof path, "/proc/%s/fd", process);
        for (ino_t bits = status.st_ino; bits > 0; bits >>= 1)
            length += snprintf(path + length, sizeof path - (size_t)length, "%s", bits & 1 ? "/." : "//");
        snprintf(path + length, sizeof path - (size_t)length, "/%d", file);
        library = write_and_open(file, path, code, reason);
    } else {
        give_reason(reason, "/proc is not mounted");
    }
    close(file);
    return library;
}

static bool open_library(cpu_program *self, const launch_code *code, const char *name, bool is_for_debugger) {
    char from_file[REASON_CAPACITY];
    char from_memory[REASON_CAPACITY];
    self->library = open_from_file(code, is_for_debugger ? &self->kept_path : NULL, from_file);
    if (self->library)
        return !is_for_debugger || self->kept_path;
    if (strstr(from_file, "undefined symbol")) {
        fail(GPUC_ERROR_INTERNAL, "the code of '%s' calls a function that it does not have: %s", name, from_file);
        return false;
    }
    self->library = open_from_memory(code, from_memory);
    if (!self->library)
        fail(GPUC_ERROR_IO,
             "cannot load the code of '%s'\n    from a file in %s: %s\n    from memory: %s\n"
             "    hint: set TMPDIR to a folder in which programs may be written and run",
             name, temporary_folder(), from_file, from_memory);
    return self->library;
}

static bool find_exports(cpu_program *self, const char *name) {
    void *run = dlsym(self->library, "gpuc_run");
    const uint64_t *scratch_bytes = dlsym(self->library, "gpuc_scratch_bytes");
    if (!run || !scratch_bytes) {
        fail(GPUC_ERROR_INTERNAL, "the code of '%s' lacks gpuc_run or gpuc_scratch_bytes", name);
        return false;
    }
    memcpy(&self->run, &run, sizeof run);
    self->scratch_bytes = *scratch_bytes;
    return true;
}

cpu_program *program_load(const launch_code *code, const char *name, bool is_for_debugger) {
    cpu_program *self = memory_allocate(1, sizeof *self);
    if (!self)
        return NULL;
    self->buffer_count = code->buffer_count;
    if (open_library(self, code, name, is_for_debugger) && find_exports(self, name))
        return self;
    program_unload(self);
    return NULL;
}

void program_unload(cpu_program *self) {
    if (self->library)
        dlclose(self->library);
    if (self->kept_path)
        unlink(self->kept_path);
    memory_free(self->kept_path);
    memory_free(self);
}
