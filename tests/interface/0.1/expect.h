// What the C and C++ programs here check with. Each exits at its first wrong result.
#include <gpuc.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(condition) expect((condition), #condition, __LINE__)
#define EXPECT_OK(status) EXPECT((status) == GPUC_OK)
#define EXPECT_VALUES(tensor, ...)                                                        \
    do {                                                                                  \
        const double wanted[] = {__VA_ARGS__};                                            \
        expect(holds(tensor, wanted, sizeof wanted / sizeof *wanted), #tensor, __LINE__); \
    } while (0)

static inline void expect(bool held, const char *what, int line) {
    if (!held) {
        printf("line %d: %s\nthe last error: %s\n", line, what, gpuc_last_error()->message);
        exit(EXIT_FAILURE);
    }
}

static inline bool holds(gpuc_tensor *tensor, const double *wanted, size_t count) {
    double found[128];
    if (gpuc_read(tensor, GPUC_F64, found, 128) != GPUC_OK || gpuc_tensor_count(tensor) != count)
        return false;
    for (size_t i = 0; i < count; i++) {
        if (!(fabs(found[i] - wanted[i]) <= 1e-5 * fmax(1, fabs(wanted[i])))) {
            printf("element %zu is %.9g, not %.9g\n", i, found[i], wanted[i]);
            return false;
        }
    }
    return true;
}
