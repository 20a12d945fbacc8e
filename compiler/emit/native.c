// While the temporary folder exists nothing here may abandon the job, so failures come back as statuses.
#include "compiler/emit/native.h"

#include "support/file.h"
#include "support/process.h"
#include "support/scratch.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

extern char **environ;

enum {
    MAX_COMPILERS_AT_ONCE = 8,
    MAX_OBJECT_BYTES = 64 << 20,
    MAX_LOG_BYTES = 64 << 10,
    QUOTED_LINES = 8,
    QUOTED_COLUMNS = 200,
};

// ---- The command

static const char *const common_flags[] = {
#if defined(__x86_64__)
    "-march=x86-64", // as a distribution's own default may be a later processor
#elif defined(__aarch64__)
    "-march=armv8-a",
#endif
    "-std=gnu11",
    "-shared",
    "-fPIC",
    "-nostdlib",
    "-ffreestanding", // or a loop that clears an array becomes a call of memset()
    "-pipe",
    "-fwrapv",
    "-fno-strict-aliasing",
    "-ffp-contract=off",
    "-fno-math-errno",
    "-fno-stack-protector",
    "-w",
    "-Wno-psabi",
    NULL,
};

// Left to itself, gcc moves a sum to its one use and spills all its terms, and takes ten seconds over a long chain of
// branches or a deep nest of loops. Clang ignores these three.
static const char *const optimised_flags[] = {"-O2", "-fno-tree-ter", "--param=max-combine-insns=2",
                                              "--param=ira-max-loops-num=16", NULL};
// With those, its time still grows as the square of a function's length, in removing partial redundancies and in
// finding registers for the constants that it moves out of loops. The second flag keeps the vzeroupper that -O2 ends
// with.
static const char *const huge_flags[] = {"-O1", "-fexpensive-optimizations", "--param=loop-invariant-max-bbs-in-loop=0",
                                         "--param=ira-max-conflict-table-size=1", NULL};
static const char *const debug_flags[] = {"-O0", "-g", NULL};

// The cache is keyed by the target alone, so the code may use nothing else that this processor happens to have. Tuning
// adds no instruction: without it gcc copies wide vectors through the stack in 16-byte pieces.
static const char *const instruction_flags[INSTRUCTIONS_NEON + 1][9] = {
    [INSTRUCTIONS_SSE] = {"-msse4.2"},
    [INSTRUCTIONS_AVX2] = {"-mavx2", "-mfma", "-mf16c", "-mtune=skylake-avx512"},
    [INSTRUCTIONS_AVX512] = {"-mavx2", "-mfma", "-mf16c", "-mavx512f", "-mavx512vl", "-mavx512bw", "-mavx512dq",
                             "-mprefer-vector-width=512"},
};

typedef LIST(const char *) word_list;

static const char *named_compiler(void) {
    const char *name = getenv("GPUC_CC");
    return name && *name ? name : NULL;
}

static bool find_compiler(char path[PATH_MAX]) {
    if (named_compiler())
        return process_find(named_compiler(), path);
    return process_find("cc", path) || process_find("gcc", path) || process_find("clang", path);
}

bool native_has_compiler(void) {
    char path[PATH_MAX];
    return find_compiler(path);
}

static const char *require_compiler(compile_job *job) {
    char *path = NEW_ARRAY(job, char, PATH_MAX);
    if (find_compiler(path))
        return path;
    if (named_compiler())
        job_refuse(job, GPUC_ERROR_UNSUPPORTED, (position){0},
                   "the cpu device needs a C compiler for a kernel that is not in the cache, and GPUC_CC names '%s', "
                   "which is not a program\n    hint: set GPUC_CC to the name or path of gcc or clang, with no options",
                   named_compiler());
    job_refuse(job, GPUC_ERROR_UNSUPPORTED, (position){0},
               "the cpu device needs a C compiler for a kernel that is not in the cache, and there is no cc, gcc or "
               "clang in PATH\n    hint: on Debian or Ubuntu, `apt install gcc`; or set GPUC_CC to a compiler's path");
}

static void add_words(compile_job *job, word_list *list, const char *const *words) {
    for (; *words; words++)
        PUSH(job, *list, *words);
}

// ---- The build

typedef struct build_unit {
    const char *text;
    const char *source, *object, *log; // paths
    word_list command;
    pid_t process;
} build_unit;

typedef struct native_build {
    arena *memory;
    char *folder;
    word_list environment;
    build_unit *units;
    gpuc_code *objects;
    int count;
    bool is_huge;

    LIST(char *) mentions; // where the folder's name stands in other strings, to be filled in once it is known
} native_build;

static const char *mention_folder(compile_job *job, native_build *build, const char *before, const char *after) {
    const char *string = job_format(job, "%s%s%s", before, build->folder, after);
    PUSH(job, build->mentions, (char *)string + strlen(before));
    return string;
}

static void describe_unit(compile_job *job, native_build *build, int index, const char *compiler,
                          const target *limits) {
    build_unit *unit = &build->units[index];
    unit->source = mention_folder(job, build, "", job_format(job, "/launch%d.c", index + 1));
    unit->object = mention_folder(job, build, "", job_format(job, "/launch%d.so", index + 1));
    unit->log = mention_folder(job, build, "", job_format(job, "/launch%d.log", index + 1));
    PUSH(job, unit->command, compiler);
    add_words(job, &unit->command, common_flags);
    add_words(job, &unit->command, limits->features & TARGET_DEBUG_INFO ? debug_flags : optimised_flags);
    if (build->is_huge && !(limits->features & TARGET_DEBUG_INFO))
        add_words(job, &unit->command, huge_flags);
    add_words(job, &unit->command, instruction_flags[limits->instructions]);
    add_words(job, &unit->command, (const char *[]){unit->source, "-o", unit->object, NULL});
    PUSH(job, unit->command, NULL);
}

// The compiler's own temporary files go in the folder too, so that they are removed even if it is killed.
static void describe_environment(compile_job *job, native_build *build) {
    static const char setting[] = "TMPDIR=";
    const char *own = mention_folder(job, build, setting, "");
    PUSH(job, build->environment, own);
    for (char **inherited = environ; inherited && *inherited; inherited++)
        if (strncmp(*inherited, setting, strlen(setting)) != 0)
            PUSH(job, build->environment, *inherited);
    PUSH(job, build->environment, NULL);
}

// ---- Failures

static gpuc_status fail_without_room(const char *reason) {
    return fail(GPUC_ERROR_IO,
                "the cpu device cannot write its temporary files in %s: %s\n"
                "    hint: make room there, or set TMPDIR to another folder",
                temporary_folder(), reason);
}

static void quote_log(text *message, const build_unit *unit) {
    text log = {0};
    file_read(unit->log, MAX_LOG_BYTES, &log);
    const char *line = text_string(&log);
    for (int i = 0; i < QUOTED_LINES && *line; i++, line += *line == '\n') {
        int length = (int)strcspn(line, "\n");
        text_format(message, "\n    | %.*s", length < QUOTED_COLUMNS ? length : QUOTED_COLUMNS, line);
        line += length;
    }
    text_free(&log);
}

static gpuc_status fail_to_build(const build_unit *unit, const char *how, int number) {
    text details = {0};
    for (const char **word = unit->command.items; *word; word++)
        text_format(&details, " %s", *word);
    quote_log(&details, unit);
    fail(GPUC_ERROR_COMPILE,
         "the C compiler %s%.0d\n    ran:%s\n"
         "    hint: the cpu device needs a working gcc or clang, which GPUC_CC can name, and room in %s; "
         "GPUC_DEVICE=vulkan needs neither",
         how, number, text_string(&details), temporary_folder());
    text_free(&details);
    return GPUC_ERROR_COMPILE;
}

// ---- Running

static gpuc_status start_unit(const native_build *build, build_unit *unit) {
    if (file_replace(unit->source, &(file_piece){unit->text, strlen(unit->text)}, 1, FILE_FOR_CACHE) != GPUC_OK)
        return fail_without_room(gpuc_last_error()->message);
    int error = process_start((char *const *)unit->command.items, (char *const *)build->environment.items, unit->log,
                              &unit->process);
    if (error)
        return fail(GPUC_ERROR_COMPILE,
                    "cannot start the C compiler %s: %s\n    hint: GPUC_CC can name another gcc or clang",
                    unit->command.items[0], strerror(error));
    return GPUC_OK;
}

static gpuc_status take_object(const native_build *build, const build_unit *unit, gpuc_code *object) {
    text bytes = {0};
    gpuc_status status = file_read(unit->object, MAX_OBJECT_BYTES, &bytes);
    if (status == GPUC_ERROR_IO || (status == GPUC_OK && strncmp(text_string(&bytes), "\177ELF", 4) != 0))
        status = fail_to_build(unit, "made no shared object", 0);
    char *copy = status == GPUC_OK ? arena_allocate(build->memory, bytes.length, 1) : NULL;
    if (copy)
        *object = (gpuc_code){memcpy(copy, text_string(&bytes), bytes.length), bytes.length};
    text_free(&bytes);
    return copy ? GPUC_OK : fail_propagated();
}

// Where the exit status is lost the object decides, as a compiler that fails leaves none.
static gpuc_status finish_unit(const native_build *build, int index) {
    const build_unit *unit = &build->units[index];
    int status;
    if (!process_wait(unit->process, &status) || status == 0)
        return take_object(build, unit, &build->objects[index]);
    if (WIFSIGNALED(status))
        return fail_to_build(unit, "was killed by signal ", WTERMSIG(status));
    return fail_to_build(unit, "failed with status ", WEXITSTATUS(status));
}

static gpuc_status run_compilers(const native_build *build) {
    gpuc_status status = GPUC_OK;
    int started = 0;
    int finished = 0;
    while (status == GPUC_OK && finished < build->count) {
        if (started < build->count && started - finished < MAX_COMPILERS_AT_ONCE) {
            status = start_unit(build, &build->units[started]);
            started += status == GPUC_OK;
        } else {
            status = finish_unit(build, finished++);
        }
    }
    for (int ignored; finished < started; finished++)
        process_wait(build->units[finished].process, &ignored);
    return status;
}

static gpuc_status run_build(const native_build *build) {
    scratch_clear_abandoned();
    if (!mkdtemp(build->folder))
        return fail_without_room(strerror(errno));
    for (int i = 0; i < build->mentions.count; i++)
        memcpy(build->mentions.items[i], build->folder, strlen(build->folder));
    gpuc_status status = run_compilers(build);
    scratch_remove_folder(build->folder);
    return status;
}

gpuc_code *native_compile(compile_job *job, const target *limits, const char *const *sources, int count, bool is_huge) {
    native_build build = {.memory = &job->memory,
                          .folder = (char *)job_format(job, "%s/" SCRATCH_PREFIX "XXXXXX", temporary_folder()),
                          .units = NEW_ARRAY(job, build_unit, count),
                          .objects = NEW_ARRAY(job, gpuc_code, count),
                          .count = count,
                          .is_huge = is_huge};
    if (count == 0)
        return build.objects;
    const char *compiler = require_compiler(job);
    describe_environment(job, &build);
    for (int i = 0; i < count; i++) {
        build.units[i].text = sources[i];
        describe_unit(job, &build, i, compiler, limits);
    }
    gpuc_status status = run_build(&build);
    if (status != GPUC_OK)
        job_abandon(job, status);
    return build.objects;
}
