// Parses and checks the kernel that is its argument.
#include <gpuc.h>
#include <stdio.h>

int main(int count, char **words) {
    gpuc_context *gpu = gpuc_open("cpu");
    bool is_sound = count == 2 && gpuc_create_kernel(gpu, words[1]);
    if (!is_sound)
        fprintf(stderr, "%s\n", gpuc_last_error()->message);
    gpuc_close(gpu);
    return !is_sound;
}
