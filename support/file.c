#define _DEFAULT_SOURCE // NOLINT: for madvise()
#include "support/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static gpuc_status fail_on_file(const char *verb, const char *path) {
    return fail(GPUC_ERROR_IO, "cannot %s %s: %s", verb, path, strerror(errno));
}

const char *temporary_folder(void) {
    const char *folder = getenv("TMPDIR");
    return folder && *folder == '/' ? folder : "/tmp";
}

gpuc_status file_read_open(int file, const char *path, size_t limit, text *contents) {
    gpuc_status status = GPUC_OK;
    char chunk[16 * 1024];
    for (size_t total = 0; status == GPUC_OK;) {
        ssize_t count = read(file, chunk, sizeof chunk);
        if (count < 0) {
            status = errno == EINTR ? GPUC_OK : fail_on_file("read", path);
            continue;
        }
        total += (size_t)count;
        text_append(contents, chunk, (size_t)count);
        if (contents->failed)
            status = GPUC_ERROR_OUT_OF_MEMORY;
        else if (total > limit)
            status = fail(GPUC_ERROR_UNSUPPORTED, "%s is longer than the limit of %zu bytes", path, limit);
        else if (count == 0)
            break;
    }
    return status;
}

gpuc_status file_read(const char *path, size_t limit, text *contents) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return fail_on_file("read", path);
    gpuc_status status = file_read_open(file, path, limit, contents);
    close(file);
    return status;
}

gpuc_status file_view_open(const char *path, file_view *view) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return fail_on_file("read", path);
    struct stat found;
    bool is_regular = fstat(file, &found) == 0 && S_ISREG(found.st_mode) && found.st_size > 0;
    void *mapping = is_regular ? mmap(NULL, (size_t)found.st_size, PROT_READ, MAP_PRIVATE, file, 0) : MAP_FAILED;
    gpuc_status status = GPUC_OK;
    if (mapping != MAP_FAILED) {
        *view = (file_view){.bytes = mapping, .size = (size_t)found.st_size};
    } else {
        size_t half_of_memory = (size_t)sysconf(_SC_PHYS_PAGES) / 2 * (size_t)sysconf(_SC_PAGESIZE);
        status = file_read_open(file, path, half_of_memory, &view->copy);
        view->bytes = view->copy.data;
        view->size = view->copy.length;
    }
    close(file);
    return status;
}

void file_view_close(file_view *view) {
    if (view->bytes && !view->copy.data)
        munmap((void *)view->bytes, view->size);
    text_free(&view->copy);
}

void file_rest(const void *mapped, size_t size) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t before = -(uintptr_t)mapped & (page - 1);
    if (size >= before + page)
        madvise((char *)mapped + before, (size - before) / page * page, MADV_DONTNEED);
}

bool file_write_all(int file, const void *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t written = write(file, (const char *)bytes + done, size - done);
        if (written < 0 && errno != EINTR)
            return false;
        done += written < 0 ? 0 : (size_t)written;
    }
    return true;
}

static bool write_pieces(int file, const file_piece *pieces, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!file_write_all(file, pieces[i].bytes, pieces[i].size))
            return false;
    return true;
}

// A terminal, a pipe or a device is written in place: renaming would replace the thing itself.
static gpuc_status write_stream(const char *path, const file_piece *pieces, size_t count) {
    int file = open(path, O_WRONLY | O_CLOEXEC);
    if (file < 0)
        return fail_on_file("write", path);
    gpuc_status status = write_pieces(file, pieces, count) ? GPUC_OK : fail_on_file("write", path);
    close(file);
    return status;
}

static gpuc_status write_and_rename(const char *path, const file_piece *pieces, size_t count, mode_t mode, bool flush) {
    static atomic_uint serial;
    char draft[4096];
    int file;
    do {
        snprintf(draft, sizeof draft, "%.4000s.%ld-%u.part", path, (long)getpid(), serial++);
        file = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    } while (file < 0 && errno == EEXIST);
    if (file < 0)
        return fail_on_file("write", path);
    bool written = write_pieces(file, pieces, count) && (!flush || fsync(file) == 0);
    gpuc_status status = written ? GPUC_OK : fail_on_file("write", path);
    if (close(file) != 0 && status == GPUC_OK)
        status = fail_on_file("write", path);
    if (status == GPUC_OK && rename(draft, path) != 0)
        status = fail_on_file("write", path);
    if (status != GPUC_OK)
        unlink(draft);
    return status;
}

gpuc_status file_replace(const char *path, const file_piece *pieces, size_t count, file_purpose purpose) {
    if (purpose == FILE_FOR_CACHE)
        return write_and_rename(path, pieces, count, 0600, false);
    struct stat old;
    if (stat(path, &old) != 0)
        return write_and_rename(path, pieces, count, 0666, true);
    if (!S_ISREG(old.st_mode))
        return write_stream(path, pieces, count);
    char resolved[4096]; // so that a symbolic link stays one
    return write_and_rename(realpath(path, resolved) ? resolved : path, pieces, count, old.st_mode & 0777, true);
}
