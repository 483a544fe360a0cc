/* Turns the operands of `fatrt doctor` into the files to examine. */
#include "tools/cli/doctor/subject/subject.h"

#include "tools/cli/common/command.h"
#include "tools/cli/doctor/subject/gpu_users.h"
#include "tools/cli/doctor/subject/python_environment.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_file(const char *path, int access_mode) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, access_mode) == 0;
}

/* As execvp finds it, or null. */
static const char *find_program(struct subject *subject, const char *name) {
    const char *directories = getenv("PATH");
    if (strchr(name, '/'))
        return is_file(name, X_OK) ? name : NULL;
    for (struct span rest = span_of_string(directories ? directories : "/bin:/usr/bin");
         rest.size;) {
        struct span directory = span_cut(&rest, ':');
        const char *path = string_list_format(&subject->strings, "%.*s%s/%s", (int)directory.size,
                                              directory.data, directory.size ? "" : ".", name);
        if (is_file(path, X_OK))
            return path;
    }
    return NULL;
}

static const char *find_python(struct subject *subject) {
    const char *python = find_program(subject, "python3");
    return python ? python : find_program(subject, "python");
}

/* The file itself, or the one that its "#!" line names, if that is a Python. Otherwise null. */
static const char *python_of(struct subject *subject, const char *path) {
    char line[256] = "";
    if (!is_file(path, R_OK))
        return NULL;
    if (is_python(path) && is_file(path, X_OK))
        return path;
    FILE *file = fopen(path, "re");
    bool has_line = file && fgets(line, sizeof line, file) && after_prefix(line, "#!");
    if (file)
        fclose(file);
    char *rest = line + strlen("#!");
    for (const char *word; has_line && (word = strsep(&rest, " \t\r\n"));)
        if (is_python(word))
            return find_program(subject, string_list_add(&subject->strings, word));
    return NULL;
}

static bool add_active_python(struct subject *subject, const char *script) {
    static const char *const variables[] = {"VIRTUAL_ENV", "CONDA_PREFIX"};
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *prefix = getenv(variables[i]);
        if (!prefix || !prefix[0])
            continue;
        const char *python = string_list_format(&subject->strings, "%s/bin/python", prefix);
        if (access(prefix, F_OK) != 0)
            return print_error("%s names %s, which does not exist", variables[i], prefix);
        return is_file(python, X_OK) ? python_environment_add(subject, python, script)
                                     : subject_add_path(subject, prefix);
    }
    const char *python = find_python(subject);
    return !python || python_environment_add(subject, python, script);
}

bool subject_add_active_python(struct subject *subject) {
    return add_active_python(subject, NULL);
}

static bool is_script(const char *path) {
    return fnmatch("*.py", path, 0) == 0 && is_file(path, R_OK);
}

/* The script that a Python command runs. With -m and -c, one in the current directory stands for
 * it, since Python then imports from there. */
static const char *script_of(char *const *argv) {
    for (; *argv; argv++)
        if (is_script(*argv) || is_one_of(*argv, "-m -c"))
            return is_script(*argv) ? *argv : "./script.py";
    return NULL;
}

bool subject_add_path(struct subject *subject, const char *path) {
    struct stat status;
    if (stat(path, &status) != 0 || access(path, R_OK) != 0)
        return cannot_read(path, errno);
    const char *python = python_of(subject, path);
    if (python)
        return python_environment_add(subject, python, is_script(path) ? path : NULL);
    if (is_script(path))
        return add_active_python(subject, path);
    string_list_add(&subject->descriptions, path);
    string_list_add(&subject->paths, path);
    if (S_ISDIR(status.st_mode))
        users_add_directory(subject, path, NULL);
    else if (linked_file_read(path))
        users_add_file(subject, path);
    else
        subject->has_other_files = true;
    return true;
}

bool subject_add_command(struct subject *subject, char *const *argv) {
    const char *first = find_program(subject, argv[0]);
    if (!first)
        return print_error(
            "cannot run %s: %s", argv[0],
            error_text(strchr(argv[0], '/') && access(argv[0], F_OK) == 0 ? EACCES : ENOENT));
    /* Until a program is linked for a GPU, it may be a launcher, whose arguments name the next. */
    for (char *const *word = argv; *word; word++) {
        const char *path = find_program(subject, *word);
        const char *python = path ? python_of(subject, path) : NULL;
        if (python)
            return python_environment_add(subject, python, script_of(word));
        if (is_script(*word))
            return add_active_python(subject, *word);
        struct gpu_user user = {0};
        if (path && linked_file_read(path))
            user = users_add_file(subject, path);
        if (word == argv || user.linked_vendors || user.mentions.vendors)
            string_list_add(&subject->descriptions, path);
        if (user.linked_vendors || user.mentions.vendors)
            string_list_add(&subject->paths, path);
        if (user.linked_vendors)
            break;
    }
    return true;
}
