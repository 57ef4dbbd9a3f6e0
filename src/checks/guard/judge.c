/* Whose program is about to start: the grader's or the model's. In doubt it does not get the key. */

#include "guard.h"

const char *const SECRETS[] = {"/mmbt/key", "/mmbt/lib", "/mmbt/task_key", NULL};

static const char *const SECRET_VARIABLES[] = {"MMBT_KEY", "MMBT_LIB", "MMBT_TASK_KEY", NULL};
static const char *const WRITABLE[] = {"/workspace", "/tmp", "/var/tmp", "/dev/shm", NULL};

/* Each list has a space before and after each name. */

/* These run no file as code. What the launchers among them start is judged by itself. */
static const char PLAIN[] =
    " [ basename cat cmp comm cp cut diff dirname echo egrep env expr false fgrep find flock fuser grep head"
    " kill killall ln ls lsof md5sum mkdir mktemp mv nice nohup paste pgrep pidof pkill printf ps readlink"
    " realpath rm seq setsid sha1sum sha256sum sha512sum sleep sort ss stat stdbuf tail tar tee test time"
    " timeout touch tr true uniq wc xargs ";
static const char COMPARERS[] = " [ awk echo expr gawk grep jq mawk printf sed test ";
static const char SHELLS[] = " ash bash dash ksh sh zsh ";
static const char INTERPRETERS[] = " Rscript lua node nodejs perl php ruby tclsh ";
static const char RUNNERS[] =
    " awk bats env gawk make mawk nice nohup pytest time timeout ";
/* A test of the key's is compiled with its own headers, in whatever order the files are named. */
static const char COMPILERS[] = " c++ cc cc1 cc1plus clang clang++ g++ gcc javac rustc ";
static const char SOURCE_ENDINGS[] =
    " .R .awk .bash .bats .cjs .exp .go .jar .java .jq .js .lua .mjs .mk .php .pl .py .rb .sed .sh .t .tcl .ts ";

bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

static bool is_among(const char *name, const char *list) {
    char spaced[32];
    if (strlen(name) > sizeof spaced - 3 || strchr(name, ' ')) {
        return false;
    }
    snprintf(spaced, sizeof spaced, " %s ", name);
    return strstr(list, spaced) != NULL;
}

static bool is_below_any(const char *path, const char *const folders[]) {
    for (; *folders; folders++) {
        size_t length = strlen(*folders);
        if (starts_with(path, *folders) && (path[length] == '/' || path[length] == '\0')) {
            return true;
        }
    }
    return false;
}

static bool holds_any(const char *text, const char *const parts[]) {
    for (; *parts; parts++) {
        if (strstr(text, *parts)) {
            return true;
        }
    }
    return false;
}

bool is_secret(const char *real_path) {
    return is_below_any(real_path, SECRETS);
}

bool is_folder(const char *path) {
    int folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0) {
        close(folder);
    }
    return folder >= 0;
}

/* The path in `PATH`, `--flag=PATH`, `NAME=PATH` or `-IPATH`, if it is spelt as one of the key's. */
const char *named_path(const char *argument) {
    const char *path = strchr(argument, '/');
    return path && is_secret(path) && (path == argument || path[-1] == '=' || argument[0] == '-') ? path : NULL;
}

static const char *name_of(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static bool is_models_file(const char *path, const char *ending) {
    char whole[PATH_MAX];
    char real[PATH_MAX];
    snprintf(whole, sizeof whole, "%s%s", path, ending);
    return realpath(whole, real) && is_below_any(real, WRITABLE) && !is_folder(real);
}

static bool is_models_code(const char *argument, bool is_module) {
    if (is_module) {
        return is_models_file(argument, ".py") || is_models_file(argument, "/__main__.py");
    }
    return is_models_file(argument, "") || is_models_file(argument, ".class");
}

static bool is_secret_module(const char *name) {
    char path[PATH_MAX];
    int length = (int)strcspn(name, "./,; \n");
    for (const char *const *folder = SECRETS; *folder && length > 0; folder++) {
        snprintf(path, sizeof path, "%s/%.*s.py", *folder, length, name);
        if (access(path, F_OK) == 0) {
            return true;
        }
        snprintf(path, sizeof path, "%s/%.*s/__main__.py", *folder, length, name);
        if (access(path, F_OK) == 0) {
            return true;
        }
    }
    return false;
}

static bool imports_secret_module(const char *code) {
    for (const char *at = code; *at; at++) {
        if ((starts_with(at, "import ") || starts_with(at, "from ")) && is_secret_module(strchr(at, ' ') + 1)) {
            return true;
        }
    }
    return false;
}

/* Whether an argument is code or tests of the grader's. A file of data is handed over by itself. */
static bool is_graders_code(const char *argument, bool is_script) {
    const char *path = named_path(argument);
    char real[PATH_MAX];
    if (!realpath(path ? path : argument, real)) {
        return holds_any(argument, SECRETS) || holds_any(argument, SECRET_VARIABLES);
    }
    if (!is_secret(real)) {
        return false;
    }
    const char *ending = strrchr(name_of(real), '.');
    return is_script || is_folder(real) || (ending && is_among(ending, SOURCE_ENDINGS));
}

/* Whether it runs the files that it is given, where another program might copy or compile them. */
bool runs_scripts(const char *path) {
    const char *name = name_of(path);
    return starts_with(name, "python") || starts_with(name, "pypy") || is_among(name, SHELLS) ||
           is_among(name, INTERPRETERS) || is_among(name, RUNNERS);
}

static struct ruling judge_by_arguments(const char *name, char *const arguments[]) {
    bool is_python = starts_with(name, "python") || starts_with(name, "pypy");
    bool can_hide = is_python || is_among(name, SHELLS);
    bool awaits_script = can_hide || is_among(name, INTERPRETERS);
    bool reads_script = awaits_script;
    int first_private = is_among(name, COMPARERS) ? 1 : 0;

    for (int index = 1; arguments[index]; index++) {
        const char *argument = arguments[index];
        const char *before = arguments[index - 1];
        bool is_inline = awaits_script && before[0] == '-' && before[strlen(before) - 1] == 'c';
        bool is_module = is_python && strcmp(before, "-m") == 0;
        if (can_hide && is_inline) {
            first_private = index;
        }

        if (awaits_script && strcmp(argument, "-") == 0) {
            break;
        }
        bool is_flag = argument[0] == '-';
        if (!is_flag && is_models_code(argument, is_module)) {
            return (struct ruling){MODEL, first_private};
        }

        bool is_script = awaits_script || (strcmp(name, "make") == 0 && strcmp(before, "-f") == 0);
        bool imports_key = is_python && (is_secret_module(argument) || imports_secret_module(argument));
        if (imports_key || is_graders_code(argument, is_script)) {
            return (struct ruling){GRADER, first_private || !can_hide ? first_private : index + 1};
        }

        awaits_script &= is_flag;
        /* A long flag, such as `--test`, may find scripts by itself. */
        reads_script &= is_flag && strlen(argument) <= 3;
    }

    char folder[PATH_MAX];
    if (getcwd(folder, sizeof folder) && is_secret(folder)) {
        return (struct ruling){GRADER, first_private};
    }
    /* Its script comes on standard input: a file of the model's, or the check's own here-document. */
    if (reads_script) {
        return (struct ruling){is_models_file("/proc/self/fd/0", "") ? MODEL : GRADER, first_private};
    }
    return (struct ruling){UNKNOWN, first_private};
}

struct ruling judge(const char *path, char *const arguments[]) {
    char real[PATH_MAX];
    if (!realpath(path, real) || is_below_any(real, WRITABLE) || !arguments[0]) {
        return (struct ruling){MODEL, 0};
    }
    if (is_secret(real) || starts_with(real, GUARD "/")) {
        return (struct ruling){GRADER, 0};
    }

    const char *name = name_of(path);
    if (is_among(name, PLAIN)) {
        return (struct ruling){GRADER, is_among(name, COMPARERS) ? 1 : 0};
    }
    if (is_among(name, COMPILERS)) {
        for (int index = 1; arguments[index]; index++) {
            if (named_path(arguments[index])) {
                return (struct ruling){GRADER, 0};
            }
        }
    }
    return judge_by_arguments(name, arguments);
}
