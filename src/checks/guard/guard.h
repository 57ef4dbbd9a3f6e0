/* A library that is loaded into a check's processes, and takes the key from each program of the model's.
 *
 * It runs in any image, under glibc or musl, and often between vfork and exec. So it is linked
 * against no C library in particular, calls only what all of them have, and never allocates. */

#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define GUARD "/mmbt/guard"
#define LIBRARY GUARD "/guard.so"
#define NODE_HOOK GUARD "/node.cjs"

/* The folders that only the grader may read. The list ends with NULL. */
extern const char *const SECRETS[];

enum owner {
    /* It keeps the key, and what it starts is judged in turn. */
    GRADER,
    /* It loses the key, since nothing shows that it needs it. */
    UNKNOWN,
    /* It loses the key, since it is or runs a file that the model could have written. */
    MODEL,
    /* It loses the key, since `$MMBT_RUN` starts it. */
    REQUESTED,
};

struct ruling {
    enum owner owner;
    /* The arguments from this one on may hold an answer, and must not show in /proc. 0 for none. */
    int first_private;
};

/* judge.c */
bool starts_with(const char *text, const char *start);
bool is_secret(const char *real_path);
bool is_folder(const char *path);
const char *named_path(const char *argument);
bool runs_scripts(const char *path);
struct ruling judge(const char *path, char *const arguments[]);

/* confine.c */
bool is_confined(void);
bool confine(char *const arguments[], char *const variables[]);
