// The fuzzers without libFuzzer: `replay NAME COUNT FILE` feeds one its seeds, and then so many changes to them, which
// are the same in every run. Each input is put in the file first, so the one that is there after a crash caused it.
#include "tests/fuzz/fuzzer.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_CHANGES = 3
};

static void note_and_feed(int file, file_piece input) {
    require(pwrite(file, input.bytes, input.size, 0) == (ssize_t)input.size && ftruncate(file, (off_t)input.size) == 0,
            "cannot write the input");
    feed(input);
}

int main(int count, char **words) {
    require(count == 4, "usage: replay NAME COUNT FILE");
    size_t mutants = strtoul(words[2], NULL, 10), seeds = 0;
    int file = open(words[3], O_WRONLY | O_CREAT, S_IRUSR | S_IWUSR);
    require(file >= 0, "cannot write %s", words[3]);
    begin_fuzzing(words[1], true);
    for (; seed_at(seeds).bytes; seeds++)
        note_and_feed(file, seed_at(seeds));

    mutation choices = {0};
    for (size_t i = 0; i < mutants; i++) {
        text input = {0};
        splice(&input, 0, 0, seed_at(random_below(&choices, seeds)));
        for (size_t change = 0; change <= i % MOST_CHANGES; change++)
            mutate(&input, random_below(&choices, SIZE_MAX));
        char *copy = malloc(input.length + 1);
        require(copy, "out of memory");
        file_piece mutant = {memcpy(copy, text_string(&input), input.length), input.length};
        text_free(&input);
        note_and_feed(file, mutant);
        free(copy);
    }
    check_for_leaks();
    close(file);
    printf("%zu seeds and %zu mutants\n", seeds, mutants);
    return 0;
}
