/* Takes the key, the check's text and the grader's processes away from this process and all that it starts. */

#include "guard.h"
#include <dirent.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>

/* From linux/landlock.h, which the building machine need not have. */
enum { CREATE_RULESET = 444, ADD_RULE = 445, RESTRICT_SELF = 446 };
enum { ASK_VERSION = 1, PATH_BENEATH = 1 };
enum { EXECUTE = 1, WRITE_FILE = 2, READ_FILE = 4, ALL_RIGHTS = (1 << 14) - 1 };
/* Version 1 forbids every move of a file to another folder, which builds need. */
enum { LEAST_VERSION = 2 };

struct __attribute__((packed)) rule {
    uint64_t rights;
    int32_t place;
};

enum { MAX_HANDED = 256 };

/* The places under /mmbt that stay readable. */
struct handed {
    const char *paths[MAX_HANDED];
    int count;
};

bool is_confined(void) {
    int text = open(GUARD "/check.sh", O_RDONLY | O_CLOEXEC);
    if (text >= 0) {
        close(text);
    }
    return text < 0 && (errno == EACCES || errno == ENOENT);
}

static void hand_over(struct handed *handed, const char *path) {
    if (path && handed->count < MAX_HANDED && access(path, F_OK) == 0) {
        handed->paths[handed->count++] = path;
    }
}

/* A grader gives a program its input by naming it. A variable such as PYTHONPATH is only inherited. */
static void list_handed(struct handed *handed, char *const arguments[], char *const variables[]) {
    hand_over(handed, "/mmbt/input");
    hand_over(handed, LIBRARY);
    hand_over(handed, NODE_HOOK);
    hand_over(handed, GUARD "/run");
    for (; *arguments; arguments++) {
        hand_over(handed, named_path(*arguments));
    }
    for (; *variables; variables++) {
        const char *path = named_path(*variables);
        if (path && !starts_with(*variables, "_=") && !is_folder(path)) {
            hand_over(handed, path);
        }
    }
}

static void allow_opened(int ruleset, int place, uint64_t file_rights) {
    struct rule rule = {ALL_RIGHTS, place};
    /* Only a folder takes the rights of a folder. */
    if (syscall(ADD_RULE, ruleset, PATH_BENEATH, &rule, 0) != 0) {
        rule.rights = file_rights;
        syscall(ADD_RULE, ruleset, PATH_BENEATH, &rule, 0);
    }
}

static void allow(int ruleset, int folder, const char *name) {
    int place = openat(folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (place >= 0) {
        allow_opened(ruleset, place, EXECUTE | WRITE_FILE | READ_FILE);
        close(place);
    }
}

/* Landlock has no rule that forbids, so all that lies beside `mmbt` is allowed, one by one. */
static void allow_beside_mmbt(int ruleset, const char *path) {
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    _Alignas(struct dirent) char entries[4096];
    long length;
    while ((length = syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0) {
        for (long at = 0; at < length; at += ((struct dirent *)(entries + at))->d_reclen) {
            const char *name = ((struct dirent *)(entries + at))->d_name;
            if (strcmp(name, ".") && strcmp(name, "..") && strcmp(name, "mmbt") && strcmp(name, "run")) {
                allow(ruleset, folder, name);
            }
        }
    }
    close(folder);
}

/* `/dev/stdin` and its like open the file anew. */
static void allow_streams(int ruleset) {
    for (int stream = 0; stream <= 2; stream++) {
        bool is_input = (fcntl(stream, F_GETFL) & O_ACCMODE) == O_RDONLY;
        if (stream != ruleset) {
            allow_opened(ruleset, stream, is_input ? READ_FILE : WRITE_FILE);
        }
    }
}

static bool confine_by_landlock(const struct handed *handed) {
    uint64_t rights = ALL_RIGHTS;
    int ruleset = (int)syscall(CREATE_RULESET, &rights, sizeof rights, 0);
    if (ruleset < 0) {
        return false;
    }

    allow_beside_mmbt(ruleset, "/");
    allow_beside_mmbt(ruleset, "/run");
    allow_streams(ruleset);
    for (int index = 0; index < handed->count; index++) {
        allow(ruleset, AT_FDCWD, handed->paths[index]);
    }

    bool is_done = prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && syscall(RESTRICT_SELF, ruleset, 0) == 0;
    close(ruleset);
    return is_done;
}

static bool write_text(const char *path, const char *text) {
    int file = open(path, O_WRONLY | O_CLOEXEC);
    bool is_written = file >= 0 && write(file, text, strlen(text)) >= 0;
    close(file);
    return is_written;
}

static bool enter_namespaces(void) {
    char user[32];
    char group[32];
    snprintf(user, sizeof user, "%1$u %1$u 1", getuid());
    snprintf(group, sizeof group, "%1$u %1$u 1", getgid());
    /* Root would keep the power to undo the mounts. */
    return getuid() != 0 && unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 && write_text("/proc/self/uid_map", user) &&
           write_text("/proc/self/setgroups", "deny") && write_text("/proc/self/gid_map", group);
}

static void mount_again(int place, const char *path) {
    char source[32];
    char target[PATH_MAX];
    snprintf(source, sizeof source, "/proc/self/fd/%d", place);
    snprintf(target, sizeof target, "%s%s", path, is_folder(source) ? "/" : "");
    for (char *slash = strchr(target + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(target, 0755);
        *slash = '/';
    }
    close(open(target, O_RDONLY | O_CREAT | O_CLOEXEC, 0644));
    mount(source, target, NULL, MS_BIND | MS_REC, NULL);
    close(place);
}

/* For a kernel before 5.19. Bubblewrap allows this, and a container does not. */
static bool confine_by_mounts(const struct handed *handed) {
    if (!enter_namespaces()) {
        return false;
    }
    int places[MAX_HANDED];
    for (int index = 0; index < handed->count; index++) {
        places[index] = open(handed->paths[index], O_PATH | O_CLOEXEC);
    }
    if (mount("none", "/mmbt", "tmpfs", 0, "size=1m") != 0 || mount("none", "/run/mmbt", "tmpfs", MS_RDONLY, NULL) != 0) {
        return false;
    }
    for (int index = 0; index < handed->count; index++) {
        mount_again(places[index], handed->paths[index]);
    }
    return true;
}

bool confine(char *const arguments[], char *const variables[]) {
    struct handed handed;
    handed.count = 0;
    list_handed(&handed, arguments, variables);
    if (syscall(CREATE_RULESET, NULL, 0, ASK_VERSION) >= LEAST_VERSION) {
        return confine_by_landlock(&handed);
    }
    return confine_by_mounts(&handed);
}
