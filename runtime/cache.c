#include "runtime/cache.h"

#include "support/file.h"
#include "support/memory.h"
#include "support/reader.h"
#include "support/scratch.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    KEY_DIGITS = 32,
    MAX_ENTRIES_PER_KEY = 32,
    NAME_CAPACITY = 96,         // enough for the name of an entry's draft too
    STORES_BETWEEN_TRIMS = 256, // trimming lists the folder, so a context does it at its first store and then seldom
};

// ---- The folder

static const char *environment(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

gpuc_status cache_open(disk_cache *cache, const char *folder) {
    text path = {0};
    if (!folder)
        folder = getenv("GPUC_CACHE_DIR");
    if (folder)
        text_append(&path, folder, strlen(folder));
    else if (environment("XDG_CACHE_HOME"))
        text_format(&path, "%s/gpuc", environment("XDG_CACHE_HOME"));
    else if (environment("HOME"))
        text_format(&path, "%s/.cache/gpuc", environment("HOME"));
    gpuc_status status = path.failed ? GPUC_ERROR_OUT_OF_MEMORY : GPUC_OK;
    if (path.failed || path.length == 0)
        text_free(&path);
    *cache = (disk_cache){.folder = path.data};
    return status;
}

void cache_close(disk_cache *cache) {
    memory_free(cache->folder);
}

// Root may have installed a warmed cache for every user.
static bool is_private(const struct stat *status) {
    return (status->st_uid == geteuid() || status->st_uid == 0) && !(status->st_mode & (S_IWGRP | S_IWOTH));
}

bool cache_is_refused(const disk_cache *cache) {
    struct stat status;
    return cache->folder && stat(cache->folder, &status) == 0 && !is_private(&status);
}

// Whatever fails here shows when the entry is written.
static void create_folders(char *path) {
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
    mkdir(path, S_IRWXU);
}

// ---- Keys

static void hash_string(XXH3_state_t *hash, const char *string) {
    XXH3_128bits_update(hash, string, strlen(string) + 1);
}

static void hash_source(XXH3_state_t *hash, const kernel_source *source) {
    hash_string(hash, source->name);
    hash_string(hash, source->map);
    for (const source_text *part = source->sources; part; part = part->next) {
        hash_string(hash, part->is_native ? "native" : "plain");
        hash_string(hash, part->text);
        hash_string(hash, part->file); // which a plan's warnings quote
    }
    hash_string(hash, "end");
}

// Floats are left out, as code does not depend on them: a plan that does will have a guard to say so.
static void hash_slots(XXH3_state_t *hash, const kernel_call *call) {
    bool is_float[MAX_SLOTS] = {0};
    for (int i = 0, slot = 0; i < call->signature.input_count; i++) {
        input_type input = call->signature.inputs[i];
        if (input.kind == INPUT_NUMBER)
            is_float[slot] = dtype_is_float(input.dtype);
        slot += input_slot_count(input);
    }
    for (int slot = 0; slot < call->slot_count; slot++) {
        bool is_changing = call->is_changing && call->is_changing[slot];
        uint64_t words[] = {is_changing, is_changing || is_float[slot] ? 0 : call->slots[slot].bits};
        XXH3_128bits_update(hash, words, sizeof words);
    }
}

cache_key cache_key_for(const kernel_source *source, const kernel_call *call, const device *owner) {
    XXH3_state_t hash;
    XXH3_INITSTATE(&hash);
    XXH3_128bits_reset(&hash);
    hash_string(&hash, compiler_build_id());
    struct utsname system;
    hash_string(&hash, uname(&system) == 0 ? system.machine : "");
    hash_source(&hash, source);
    hash_string(&hash, call->signature.is_tuned ? owner->info.name : ""); // equal limits need not mean equal speed
    XXH3_128bits_update(&hash, &call->signature, sizeof call->signature);
    XXH3_128bits_update(&hash, &owner->target, sizeof owner->target);
    hash_slots(&hash, call);
    XXH128_hash_t digest = XXH3_128bits_digest(&hash);
    return (cache_key){digest.high64, digest.low64, .vacancy = -1};
}

// ---- Trimming

typedef struct entry_file {
    char name[NAME_CAPACITY];
    time_t used;
    off_t size;
} entry_file;

// The folder may hold files that are not ours. A draft that a dying process left behind is ours.
static bool is_entry_name(const char *name) {
    return strspn(name, "0123456789abcdef") == KEY_DIGITS && name[KEY_DIGITS] == '-' && strstr(name, ".plan") &&
           strlen(name) < NAME_CAPACITY;
}

static int compare_use(const void *left, const void *right) {
    time_t a = ((const entry_file *)left)->used;
    time_t b = ((const entry_file *)right)->used;
    return (a > b) - (a < b);
}

// Appends an entry_file for each, and returns their total size. Abandoned drafts are removed on the way.
static off_t list_entries(DIR *folder, text *files) {
    off_t total = 0;
    for (const struct dirent *found; (found = readdir(folder));) {
        struct stat status;
        if (!is_entry_name(found->d_name) || fstatat(dirfd(folder), found->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        if (strstr(found->d_name, ".part") && scratch_is_abandoned(&status)) {
            unlinkat(dirfd(folder), found->d_name, 0);
            continue;
        }
        entry_file file = {.used = status.st_mtime, .size = status.st_size};
        memcpy(file.name, found->d_name, strlen(found->d_name));
        text_append(files, &file, sizeof file);
        total += file.size;
    }
    return total;
}

static void trim(const disk_cache *cache) {
    DIR *folder = opendir(cache->folder);
    if (!folder)
        return;
    text list = {0};
    off_t total = list_entries(folder, &list);
    if (total > CACHE_LIMIT_BYTES && !list.failed) {
        entry_file *files = (entry_file *)list.data;
        size_t count = list.length / sizeof *files;
        qsort(files, count, sizeof *files, compare_use);
        for (size_t i = 0; i < count && total > CACHE_LIMIT_BYTES / 4 * 3; i++) {
            unlinkat(dirfd(folder), files[i].name, 0);
            total -= files[i].size;
        }
    }
    text_free(&list);
    closedir(folder);
}

// ---- Entries

static text entry_path(const disk_cache *cache, const cache_key *key, int number) {
    text path = {0};
    text_format(&path, "%s/%016" PRIx64 "%016" PRIx64 "-%d.plan", cache->folder, key->high, key->low, number);
    return path;
}

static XXH128_hash_t entry_digest(const cache_key *key, const void *bytes, size_t size) {
    return XXH3_128bits_withSeed(bytes, size, key->low);
}

// Gives the plan within an entry, or a reader that has failed.
static reader open_entry(const cache_key *key, const text *contents) {
    reader input = reader_over(text_string(contents), contents->length);
    const void *recorded = reader_take(&input, 1, sizeof(XXH128_hash_t));
    if (recorded) {
        XXH128_hash_t digest = entry_digest(key, input.next, input.left);
        input.failed = memcmp(recorded, &digest, sizeof digest) != 0;
    }
    return input;
}

// It is the open file that is examined, so nothing can take its place in between.
static bool read_private_file(const char *path, text *contents) {
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (file < 0)
        return false;
    struct stat status;
    bool was_read = fstat(file, &status) == 0 && S_ISREG(status.st_mode) && is_private(&status) &&
                    file_read_open(file, path, CACHE_LIMIT_BYTES, contents) == GPUC_OK;
    close(file);
    return was_read;
}

static cache_verdict offer_entry(const char *path, const cache_key *key,
                                 cache_verdict (*judge)(const void *bytes, size_t size, void *state), void *state) {
    text contents = {0};
    cache_verdict verdict = CACHE_UNUSABLE;
    if (read_private_file(path, &contents)) {
        reader plan_bytes = open_entry(key, &contents);
        if (!plan_bytes.failed)
            verdict = judge(plan_bytes.next, plan_bytes.left, state);
    }
    text_free(&contents);
    if (verdict == CACHE_TAKEN)
        utimensat(AT_FDCWD, path, NULL, 0); // trimming goes by this time
    return verdict;
}

// Trimming leaves gaps, so every number is tried. That costs far less than the compilation that it may save.
bool cache_find(const disk_cache *cache, cache_key *key,
                cache_verdict (*judge)(const void *bytes, size_t size, void *state), void *state) {
    if (!cache->folder || cache_is_refused(cache))
        return false;
    cache_verdict verdict = CACHE_UNUSABLE;
    bool was_muted = mute_errors(true);
    for (int number = 0; number < MAX_ENTRIES_PER_KEY && verdict != CACHE_TAKEN; number++) {
        text path = entry_path(cache, key, number);
        verdict = offer_entry(text_string(&path), key, judge, state);
        if (verdict == CACHE_UNUSABLE && key->vacancy < 0)
            key->vacancy = number;
        text_free(&path);
    }
    mute_errors(was_muted);
    return verdict == CACHE_TAKEN;
}

void cache_store(disk_cache *cache, const cache_key *key, const void *bytes, size_t size) {
    if (!cache->folder || cache_is_refused(cache))
        return;
    bool was_muted = mute_errors(true);
    create_folders(cache->folder);
    if (cache->stores++ % STORES_BETWEEN_TRIMS == 0)
        trim(cache);
    XXH128_hash_t digest = entry_digest(key, bytes, size);
    text path = entry_path(cache, key, key->vacancy >= 0 ? key->vacancy : (int)(digest.low64 % MAX_ENTRIES_PER_KEY));
    file_piece pieces[] = {{&digest, sizeof digest}, {bytes, size}};
    if (!path.failed)
        file_replace(path.data, pieces, COUNT_OF(pieces), FILE_FOR_CACHE);
    text_free(&path);
    mute_errors(was_muted);
}
