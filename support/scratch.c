#include "support/scratch.h"

#include "support/file.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    ABANDONED_AFTER_SECONDS = 24 * 60 * 60
};

bool scratch_is_abandoned(const struct stat *status) {
    return status->st_uid == geteuid() && difftime(time(NULL), status->st_mtime) > ABANDONED_AFTER_SECONDS;
}

// Others can write to the temporary folder, so no link is followed.
static void remove_folder_in(int parent, const char *name) {
    int opened = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *folder = opened >= 0 ? fdopendir(opened) : NULL;
    for (const struct dirent *found; folder && (found = readdir(folder));)
        unlinkat(opened, found->d_name, 0);
    if (folder)
        closedir(folder);
    else if (opened >= 0)
        close(opened);
    unlinkat(parent, name, AT_REMOVEDIR);
}

void scratch_remove_folder(const char *path) {
    remove_folder_in(AT_FDCWD, path);
}

static void remove_if_abandoned(int parent, const char *name) {
    struct stat status;
    if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) != 0 || !scratch_is_abandoned(&status))
        return;
    if (S_ISDIR(status.st_mode))
        remove_folder_in(parent, name);
    else if (S_ISREG(status.st_mode))
        unlinkat(parent, name, 0);
}

void scratch_clear_abandoned(void) {
    static _Atomic pid_t cleared_by;
    if (atomic_exchange_explicit(&cleared_by, getpid(), memory_order_relaxed) == getpid())
        return;
    DIR *folder = opendir(temporary_folder());
    if (!folder)
        return;
    for (const struct dirent *found; (found = readdir(folder));)
        if (strncmp(found->d_name, SCRATCH_PREFIX, strlen(SCRATCH_PREFIX)) == 0)
            remove_if_abandoned(dirfd(folder), found->d_name);
    closedir(folder);
}
