#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <trunkline/dds.h>

#define PATIENCE TL_SECONDS(30)

static inline void check(bool holds, const char *text, int line) {
    if (!holds) {
        fprintf(stderr, "line %d: %s does not hold; the last error is: %s\n", line, text, tl_last_error());
        _Exit(1);
    }
}

#define CHECK(condition) check(condition, #condition, __LINE__)
#define OK(call) check((call) == TL_OK, #call, __LINE__)
#define FAILS(call, code, words) check((call) == (code) && strstr(tl_last_error(), words), #call, __LINE__)
