/* Preloaded into a broker. While the file $FAILING_DISK exists, it holds a count, a part of a path, and perhaps a list
 * of threads to spare. Once that many such writes and syncs have passed, one fails with EIO, and the file is removed.
 * Later calls succeed, as they do on Linux after the data has been lost. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

static atomic_int passed;

static int fails(int descriptor, const char *call) {
    const char *order = getenv("FAILING_DISK");
    char link[64], path[4096] = "", wanted[256], spared[256] = "", thread[16];
    int count, fields;
    FILE *file = fopen(order, "r");
    if (!file) return 0;
    fields = fscanf(file, "%d %255s %255s", &count, wanted, spared);
    fclose(file);
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    prctl(PR_GET_NAME, thread);
    if (fields < 2 || strstr(spared, thread)) return 0;
    if (readlink(link, path, sizeof path - 1) < 0 || !strstr(path, wanted)) return 0;
    if (passed++ < count || unlink(order) != 0) return 0;
    fprintf(stderr, "failing disk: %s of %s\n", call, path);
    errno = EIO;
    return 1;
}

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

int fsync(int descriptor) { return fails(descriptor, "fsync") ? -1 : REAL(fsync)(descriptor); }

int fdatasync(int descriptor) { return fails(descriptor, "fdatasync") ? -1 : REAL(fdatasync)(descriptor); }

ssize_t pwrite64(int descriptor, const void *bytes, size_t size, off64_t offset) {
    return fails(descriptor, "pwrite") ? -1 : REAL(pwrite64)(descriptor, bytes, size, offset);
}
