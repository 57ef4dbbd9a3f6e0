/* Stands in for the C library's ways to start a program, and is told what to do by variables. */

#include "guard.h"
#include <dlfcn.h>
#include <elf.h>
#include <spawn.h>
#include <stdarg.h>

#define EXPORTED __attribute__((visibility("default")))

/* Set in each process of the grader's. Its value is the path of bash. */
#define WATCH "MMBT_GUARD_WATCH="
/* This bash only carries the library, which starts the program that the value names. */
#define SPAWN "MMBT_GUARD_SPAWN="
/* Likewise for `$MMBT_RUN`, whose command follows `bash -c TEXT`. */
#define RUN "MMBT_GUARD_RUN="
/* One for each argument that was kept out of /proc. They are the last ones, in order. */
#define ARGUMENT "MMBT_GUARD_ARGUMENT="
#define PRELOAD "LD_PRELOAD="

/* A program that is not linked with libdl lacks the first, and musl lacks the second. */
#pragma weak dlsym
extern const char *gnu_get_libc_version(void) __attribute__((weak));

/* The whole of the variable `WATCH`. Empty where the library has nothing to do. */
static char watch[PATH_MAX];

static size_t count(char *const list[]) {
    size_t length = 0;
    while (list && list[length]) {
        length++;
    }
    return length;
}

/* Not `getenv`, which bash replaces with its own. */
static char *value_of(char *const variables[], const char *start) {
    for (; variables && *variables; variables++) {
        if (starts_with(*variables, start)) {
            return *variables + strlen(start);
        }
    }
    return NULL;
}

static void note(const char *kind, const char *path, const char *argument) {
    char line[200];
    snprintf(line, sizeof line, "%s %.80s %.80s", kind, path, argument ? argument : "");
    line[strcspn(line, "\n")] = '\0';
    size_t length = strlen(line);
    line[length] = '\n';

    int notes = open(GUARD "/notes", O_WRONLY | O_CLOEXEC);
    while (write(notes, line, length + 1) < 0 && errno == EINTR) {
    }
    close(notes);
}

/* Whether the dynamic loader starts it, and so loads this library first. */
static bool loads_library(const char *path) {
    struct {
        Elf64_Ehdr file;
        Elf64_Phdr parts[8];
    } head;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    bool is_read = file >= 0 && read(file, &head, sizeof head) == sizeof head;
    close(file);
    if (!is_read || memcmp(head.file.e_ident, ELFMAG, SELFMAG) || head.file.e_ident[EI_CLASS] != ELFCLASS64) {
        return false;
    }
    for (int index = 0; index < 8 && index < head.file.e_phnum; index++) {
        if (head.parts[index].p_type == PT_INTERP) {
            return head.file.e_phoff == sizeof head.file;
        }
    }
    return false;
}

/* Notes what a program could copy or compile, and so take to a place where it has no key. */
static void note_given(char *const arguments[]) {
    char real[PATH_MAX];
    if (realpath("/proc/self/fd/0", real) && is_secret(real)) {
        note("given", real, NULL);
    }
    for (int index = 1; arguments[0] && arguments[index]; index++) {
        const char *argument = arguments[index];
        const char *path = named_path(argument);
        if (realpath(path ? path : argument, real) && is_secret(real)) {
            note("given", real, NULL);
        } else if (starts_with(argument, "-D") && strstr(argument, "/mmbt/")) {
            note("pointed", argument, NULL);
        }
    }
}

/* Notes that a program without the key is shown the way to it, and how. */
static void note_pointers(char *const arguments[], char *const variables[]) {
    for (; *arguments; arguments++) {
        if (named_path(*arguments)) {
            note("handed", "", NULL);
        }
    }
    char folder[PATH_MAX];
    if (getcwd(folder, sizeof folder) && is_secret(folder)) {
        note("pointed", folder, NULL);
    }
    for (; *variables; variables++) {
        const char *path = named_path(*variables);
        bool is_inherited = starts_with(*variables, "PYTHONPATH=") ||
                            starts_with(*variables, "OLDPWD=");
        if (path && !is_inherited && is_folder(path)) {
            note("pointed", path, NULL);
        }
    }
}

static bool names_secret(const char *variable) {
    return starts_with(variable, "MMBT_KEY=") || starts_with(variable, "MMBT_LIB=") ||
           starts_with(variable, "MMBT_TASK_KEY=") || starts_with(variable, "MMBT_GUARD") ||
           starts_with(variable, "PYTHONUSERBASE=" GUARD) ||
           strcmp(variable, "NODE_OPTIONS=--require=" NODE_HOOK) == 0;
}

/* What the grader itself asked to have loaded. */
static const char *other_libraries(char *const variables[]) {
    const char *libraries = value_of(variables, PRELOAD);
    if (libraries && starts_with(libraries, LIBRARY)) {
        libraries += strlen(LIBRARY);
    }
    return libraries ? libraries + strspn(libraries, ": ") : "";
}

/* Fills `passed` with `variables` as the next program must have them, and returns how many there are. */
static size_t pass_on(char *passed[], char *const variables[], char preload[PATH_MAX], bool keeps_key, bool loads) {
    const char *others = other_libraries(variables);
    snprintf(preload, PATH_MAX, PRELOAD "%s%s%s", loads ? LIBRARY : "", loads && *others ? ":" : "", others);

    size_t length = 0;
    for (; variables && *variables; variables++) {
        bool is_replaced = starts_with(*variables, PRELOAD) || starts_with(*variables, WATCH);
        if (!is_replaced && (keeps_key || !names_secret(*variables))) {
            passed[length++] = *variables;
        }
    }
    if (loads || *others) {
        passed[length++] = preload;
    }
    if (keeps_key && *watch) {
        passed[length++] = watch;
    }
    return length;
}

static int start(const char *path, char *const arguments[], char *const variables[], struct ruling ruling) {
    size_t argument_count = count(arguments);
    size_t first_private = argument_count;
    if (ruling.first_private && (size_t)ruling.first_private < argument_count && loads_library(path)) {
        first_private = (size_t)ruling.first_private;
    }

    bool keeps_key = ruling.owner == GRADER;
    char preload[PATH_MAX];
    char *passed[count(variables) + argument_count + 3];
    size_t length = pass_on(passed, variables, preload, keeps_key, keeps_key || first_private < argument_count);
    passed[length] = NULL;

    if (!keeps_key && !is_confined()) {
        if (ruling.owner != REQUESTED) {
            note("unasked", "", NULL);
            note_pointers(arguments, passed);
        }
        const char *kind = ruling.owner == UNKNOWN ? "keyless" : "model";
        note(kind, path, argument_count > 1 ? arguments[1] : NULL);
        if (!confine(arguments, passed) && !value_of(variables, "MMBT_GUARD_EMPTY=")) {
            note("unconfined", path, NULL);
            errno = EPERM;
            return -1;
        }
    }

    size_t room = 1;
    for (size_t index = first_private; index < argument_count; index++) {
        room += sizeof ARGUMENT + strlen(arguments[index]);
    }
    char moved[room];
    char *next = moved;
    char *shown[argument_count + 1];
    for (size_t index = 0; index < argument_count; index++) {
        shown[index] = index < first_private ? arguments[index] : "";
        if (index >= first_private) {
            passed[length++] = next;
            next += sprintf(next, ARGUMENT "%s", arguments[index]) + 1;
        }
    }
    shown[argument_count] = NULL;
    passed[length] = NULL;
    return (int)syscall(SYS_execve, path, shown, passed);
}

static bool is_program(const char *path) {
    if (access(path, X_OK) != 0) {
        return false;
    }
    bool is_file = !is_folder(path);
    errno = EACCES;
    return is_file;
}

/* Puts the program's path into `found`, or sets `errno`. */
static bool find_program(const char *name, char found[PATH_MAX]) {
    if (strchr(name, '/')) {
        snprintf(found, PATH_MAX, "%s", name);
        return is_program(found);
    }
    const char *folders = value_of(environ, "PATH=");
    for (const char *folder = folders ? folders : "/bin:/usr/bin";; folder++) {
        int length = (int)strcspn(folder, ":");
        snprintf(found, PATH_MAX, "%.*s%s%s", length, folder, length ? "/" : "./", name);
        if (is_program(found)) {
            return true;
        }
        folder += length;
        if (!*folder) {
            errno = ENOENT;
            return false;
        }
    }
}

static int start_judged(const char *path, char *const arguments[], char *const variables[], bool is_models) {
    if (is_models) {
        return start(path, arguments, variables, (struct ruling){REQUESTED, 0});
    }
    if (!*watch || value_of(variables, RUN) || !is_program(path)) {
        return (int)syscall(SYS_execve, path, arguments, variables);
    }
    struct ruling ruling = judge(path, arguments);
    if (ruling.owner != GRADER || !(runs_scripts(path) || starts_with(path, "/mmbt/"))) {
        note_given(arguments);
    }
    return start(path, arguments, variables, ruling);
}

/* As `execvp` does: a script without `#!` is for the shell. */
static int start_by_name(const char *name, char *const arguments[], char *const variables[], bool is_models) {
    char path[PATH_MAX];
    if (!find_program(name, path)) {
        return -1;
    }
    start_judged(path, arguments, variables, is_models);
    if (errno != ENOEXEC) {
        return -1;
    }

    size_t length = count(arguments);
    char *for_shell[length + 3];
    for_shell[0] = "/bin/sh";
    for_shell[1] = path;
    for_shell[2] = NULL;
    memcpy(for_shell + 2, arguments + 1, length * sizeof *arguments);
    return start_judged("/bin/sh", for_shell, variables, is_models);
}

EXPORTED int execve(const char *path, char *const arguments[], char *const variables[]) {
    return start_judged(path, arguments, variables, false);
}

EXPORTED int execv(const char *path, char *const arguments[]) {
    return start_judged(path, arguments, environ, false);
}

EXPORTED int execvpe(const char *name, char *const arguments[], char *const variables[]) {
    return start_by_name(name, arguments, variables, false);
}

EXPORTED int execvp(const char *name, char *const arguments[]) {
    return start_by_name(name, arguments, environ, false);
}

enum listed { BY_PATH, BY_NAME, WITH_VARIABLES };

static int start_listed(enum listed how, const char *path, const char *first, va_list rest) {
    va_list counted;
    va_copy(counted, rest);
    size_t length = 1;
    while (va_arg(counted, char *)) {
        length++;
    }
    va_end(counted);

    char *arguments[length + 1];
    arguments[0] = (char *)first;
    for (size_t index = 1; index <= length; index++) {
        arguments[index] = va_arg(rest, char *);
    }
    if (how == BY_NAME) {
        return start_by_name(path, arguments, environ, false);
    }
    return start_judged(path, arguments, how == WITH_VARIABLES ? va_arg(rest, char **) : environ, false);
}

#define LISTED(function, how)                                         \
    EXPORTED int function(const char *path, const char *first, ...) { \
        va_list rest;                                                 \
        va_start(rest, first);                                        \
        int result = start_listed(how, path, first, rest);            \
        va_end(rest);                                                 \
        return result;                                                \
    }

LISTED(execl, BY_PATH)
LISTED(execlp, BY_NAME)
LISTED(execle, WITH_VARIABLES)

/* No code of ours can run in the child before its exec, so a bash is started that becomes the program. */
EXPORTED int posix_spawn(pid_t *child, const char *path, const posix_spawn_file_actions_t *actions,
                         const posix_spawnattr_t *settings, char *const arguments[], char *const variables[]) {
    __typeof__(posix_spawn) *spawn = dlsym ? dlsym(RTLD_NEXT, "posix_spawn") : NULL;
    if (!spawn) {
        return ENOSYS;
    }
    if (!*watch || (path[0] == '/' && !is_program(path))) {
        return spawn(child, path, actions, settings, arguments, variables);
    }

    char preload[PATH_MAX];
    char target[sizeof SPAWN + PATH_MAX];
    char *passed[count(variables) + 4];
    size_t length = pass_on(passed, variables, preload, true, true);
    snprintf(target, sizeof target, SPAWN "%s", path);
    passed[length++] = target;
    passed[length] = NULL;
    return spawn(child, watch + strlen(WATCH), actions, settings, arguments, passed);
}

EXPORTED int posix_spawnp(pid_t *child, const char *name, const posix_spawn_file_actions_t *actions,
                          const posix_spawnattr_t *settings, char *const arguments[], char *const variables[]) {
    char path[PATH_MAX];
    if (strchr(name, '/')) {
        return posix_spawn(child, name, actions, settings, arguments, variables);
    }
    return find_program(name, path) ? posix_spawn(child, path, actions, settings, arguments, variables) : errno;
}

/* They lie just below the variables, after their count. Only glibc hands them to a constructor. */
static char **arguments_below(char **variables) {
    char **arguments = variables - 1;
    for (uintptr_t length = 0; (uintptr_t)arguments[-1] != length; length++) {
        arguments--;
    }
    return arguments;
}

/* Gives the private arguments back, and takes out the variables that were meant for this one start. */
static void take_messages(char **arguments) {
    char **private = arguments + count(arguments);
    for (char **variable = environ; *variable; variable++) {
        if (starts_with(*variable, ARGUMENT) && private > arguments) {
            private--;
        }
    }

    /* Bash writes to its variables. */
    static char loaded[] = "MMBT_GUARD_LOADED=yes";
    char **kept = environ;
    for (char **variable = environ; *variable; variable++) {
        bool is_idle = !*watch && strcmp(*variable, PRELOAD LIBRARY) == 0;
        if (starts_with(*variable, ARGUMENT) && *private) {
            *private++ = *variable + strlen(ARGUMENT);
        } else if (strcmp(*variable, "MMBT_GUARD_LOADED=no") == 0) {
            *kept++ = loaded;
        } else if (!is_idle && !starts_with(*variable, SPAWN) && !starts_with(*variable, RUN)) {
            *kept++ = *variable;
        }
    }
    while (*kept) {
        *kept++ = NULL;
    }
}

__attribute__((constructor)) static void begin(int argument_count, char **arguments, char **variables) {
    (void)argument_count;
    if (gnu_get_libc_version) {
        /* This can run before glibc's own start has set it. */
        environ = environ ? environ : variables;
    } else {
        arguments = arguments_below(environ);
    }
    const char *shell = value_of(environ, WATCH);
    const char *target = value_of(environ, SPAWN);
    bool is_run = value_of(environ, RUN) != NULL;
    if (shell) {
        snprintf(watch, sizeof watch, WATCH "%s", shell);
    }
    take_messages(arguments);

    if (target) {
        start_by_name(strchr(target, '/') ? target : arguments[0], arguments, environ, false);
    } else if (is_run && count(arguments) > 3) {
        target = arguments[3];
        start_by_name(target, arguments + 3, environ, true);
    } else {
        return;
    }
    int status = errno == ENOENT ? 127 : 126;
    dprintf(2, "%s: %s\n", target, strerror(errno));
    _exit(status);
}
