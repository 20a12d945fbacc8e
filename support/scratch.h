// Files and folders that a process makes for a moment. One that is killed cannot remove them, so a later one does.
#ifndef SUPPORT_SCRATCH_H
#define SUPPORT_SCRATCH_H

#include <stdbool.h>
#include <sys/stat.h>

// How their names begin in the temporary folder.
#define SCRATCH_PREFIX "gpuc-scratch-"

// Whether it is this user's, and so old that no process can still be at work on it.
bool scratch_is_abandoned(const struct stat *status);

// Removes a folder of plain files.
void scratch_remove_folder(const char *path);

// Removes what is abandoned in the temporary folder. Only the first call in a process looks.
void scratch_clear_abandoned(void);

#endif
