// Whole files in and out.
#ifndef SUPPORT_FILE_H
#define SUPPORT_FILE_H

#include "support/text.h"

// Appends a file, or a pipe, to `contents`. One that is longer than `limit` bytes is refused.
gpuc_status file_read(const char *path, size_t limit, text *contents);

// The same for a file that is open. `path` is for messages.
gpuc_status file_read_open(int file, const char *path, size_t limit, text *contents);

// All of a file, to read only. A regular file is mapped, and anything else, such as a pipe, is read. It starts zeroed.
typedef struct file_view {
    const void *bytes;
    size_t size;
    text copy; // if it is not mapped
} file_view;

// The view must be closed even if opening fails.
gpuc_status file_view_open(const char *path, file_view *view);
void file_view_close(file_view *view);

// Lets the system take back the pages of part of a mapped file, which it reads again if they are needed.
void file_rest(const void *mapped, size_t size);

// Returns false with errno set.
bool file_write_all(int file, const void *bytes, size_t size);

// $TMPDIR if that is an absolute path, or else /tmp.
const char *temporary_folder(void);

typedef struct file_piece {
    const void *bytes;
    size_t size;
} file_piece;

typedef enum file_purpose {
    FILE_FOR_USER,  // readable as the umask allows, and flushed to the disk before it takes the old one's place
    FILE_FOR_CACHE, // private, and not flushed, as its reader verifies it
} file_purpose;

// Writes the pieces beside `path` and renames them into place, so that a reader sees the old file or the new one.
gpuc_status file_replace(const char *path, const file_piece *pieces, size_t count, file_purpose purpose);

#endif
