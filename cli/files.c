// Whole files in, and files out that replace an old one only when they are complete.
#include "cli/cli.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool report_file_error(const char *verb, const char *path) {
    return report("cannot %s %s: %s", verb, path, strerror(errno));
}

// A regular file takes one read into just enough memory. Returns false with errno set.
static bool read_stream(FILE *stream, size_t limit, file_contents *file) {
    struct stat status;
    size_t expected = fstat(fileno(stream), &status) == 0 && S_ISREG(status.st_mode) ? (size_t)status.st_size : 0;
    for (size_t capacity = expected + 4096; expected <= limit && file->size <= limit; capacity *= 2) {
        char *larger = realloc(file->bytes, capacity + 1);
        if (!larger)
            return false;
        file->bytes = larger;
        file->size += fread(larger + file->size, 1, capacity - file->size, stream);
        larger[file->size] = '\0';
        if (ferror(stream) || (feof(stream) && file->size <= limit))
            return !ferror(stream);
    }
    errno = EFBIG;
    return false;
}

const char *file_name_of(const char *path) {
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

bool read_whole_file(const char *path, size_t limit, file_contents *file) {
    *file = (file_contents){0};
    FILE *stream = strcmp(path, "-") == 0 ? stdin : fopen(path, "rb");
    if (stream == stdin && feof(stdin))
        return report("standard input cannot hold both a source and something else");
    bool is_read = stream && read_stream(stream, limit, file);
    if (!is_read && errno == EFBIG)
        report("%s is longer than the limit of %zu bytes", file_name_of(path), limit);
    else if (!is_read)
        report_file_error("read", file_name_of(path));
    if (stream && stream != stdin)
        fclose(stream);
    return is_read;
}

const char *extension_of(const char *path) {
    const char *dot = strrchr(path, '.');
    return dot && !strchr(dot, '/') ? dot : path + strlen(path);
}

char *path_with_infix(const char *path, const char *infix) {
    const char *extension = extension_of(path);
    size_t size = strlen(path) + strlen(infix) + sizeof ".";
    char *joined = allocate(size, 1);
    if (joined)
        snprintf(joined, size, "%.*s.%s%s", (int)(extension - path), path, infix, extension);
    return joined;
}

static mode_t new_file_mode(void) {
    mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
}

// The temporary file lies beside its target, because a rename cannot cross file systems.
static FILE *open_temporary(draft *file, mode_t mode) {
    size_t size = strlen(file->target) + sizeof ".XXXXXX";
    file->temporary = malloc(size);
    if (!file->temporary)
        return NULL;
    snprintf(file->temporary, size, "%s.XXXXXX", file->target);
    int descriptor = mkstemp(file->temporary);
    if (descriptor < 0)
        return NULL;
    fchmod(descriptor, mode); // a file system without modes refuses this, and is still worth writing to
    FILE *stream = fdopen(descriptor, "wb");
    if (!stream) {
        close(descriptor);
        unlink(file->temporary);
    }
    return stream;
}

bool draft_open(draft *file, const char *path) {
    *file = (draft){.path = path};
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (exists && !S_ISREG(old.st_mode)) {
        file->stream = fopen(path, "wb");
    } else {
        file->target = exists ? realpath(path, NULL) : strdup(path); // so that a symbolic link stays one
        file->stream = file->target ? open_temporary(file, exists ? old.st_mode & 0777 : new_file_mode()) : NULL;
    }
    if (file->stream)
        return true;
    report_file_error("write", path);
    free(file->target);
    free(file->temporary);
    return false;
}

static bool flush_draft(const draft *file) {
    return fflush(file->stream) == 0 && !ferror(file->stream) && (!file->temporary || fsync(fileno(file->stream)) == 0);
}

bool draft_close(draft *file, bool complete) {
    bool kept = complete && (flush_draft(file) || report_file_error("write", file->path));
    if (fclose(file->stream) != 0 && kept)
        kept = report_file_error("write", file->path);
    if (file->temporary && kept && rename(file->temporary, file->target) != 0)
        kept = report_file_error("write", file->path);
    if (file->temporary && !kept)
        unlink(file->temporary);
    free(file->target);
    free(file->temporary);
    return kept;
}
