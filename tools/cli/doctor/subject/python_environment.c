/* Asks a Python interpreter where its packages are. It imports none of them. */
#include "tools/cli/doctor/subject/python_environment.h"

#include "tools/cli/common/command.h"
#include "tools/cli/common/timed_child.h"
#include "tools/cli/doctor/subject/gpu_users.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#define START "fatrt-doctor"

/* It writes records of a letter and a value, each ended by a NUL: V the version, I the interpreter,
 * P its prefix, D a directory or a file to examine, and X a package that an earlier one hides. Of
 * a directory that no installer fills, such as one on PYTHONPATH, only the packages count. Start-up
 * files may print first. */
static const char query[] =
    "import sys\n"
    "sys.path[:] = [entry for entry in sys.path if entry]\n"
    "import os\n"
    "sys.path[:0] = [os.path.dirname(os.path.realpath(script)) for script in sys.argv[1:]]\n"
    "def write(kind, value):\n"
    "    sys.stdout.buffer.write(os.fsencode(kind + value) + b'\\0')\n"
    "sys.stdout.flush()\n"
    "write('', '" START "')\n"
    "write('V', sys.version.split()[0])\n"
    "write('I', sys.executable)\n"
    "write('P', sys.prefix)\n"
    "standard = os.path.dirname(os.__file__)\n"
    "directories, packages = {standard, standard + '/lib-dynload'}, set()\n"
    "for entry in map(os.path.abspath, sys.path):\n"
    "    real = os.path.realpath(entry)\n"
    "    if {entry, real} & directories or not os.path.isdir(entry) or not os.access(entry, 5):\n"
    "        continue\n"
    "    directories.add(real)\n"
    "    names = sorted(os.listdir(entry))\n"
    "    is_whole = entry.endswith('-packages') or any(n.endswith('.dist-info') for n in names)\n"
    "    for name in names:\n"
    "        path = os.path.join(entry, name)\n"
    "        if not name.endswith('.so') and not os.path.isfile(path + '/__init__.py'):\n"
    "            continue\n"
    "        if name in packages and name != 'nvidia':\n"
    "            write('X', path)\n"
    "        elif not is_whole and os.path.exists(path):\n"
    "            write('D', path)\n"
    "        packages.add(name)\n"
    "    if is_whole:\n"
    "        write('D', entry)\n"
    "for name, module in list(sys.modules.items()):\n"
    "    if name.startswith('__editable__'):\n"
    "        for path in filter(os.path.isdir, getattr(module, 'MAPPING', {}).values()):\n"
    "            write('D', path)\n";

bool is_python(const char *path) {
    const char *name = path_basename(path);
    const char *rest = after_prefix(name, "python");
    rest = rest ? rest : after_prefix(name, "pypy");
    return rest && !rest[strspn(rest, "0123456789.dmt")];
}

/* As a glob that matches that path alone. */
static void exclude(struct subject *subject, const char *path) {
    struct text glob;
    text_clear(&glob);
    for (; *path; path++)
        text_add(&glob, "%s%c", strchr("*?[\\", *path) ? "\\" : "", *path);
    string_list_add(&subject->excludes, glob.chars);
}

static void read_records(struct subject *subject, struct span records) {
    const char *version = "";
    const char *interpreter = NULL;
    for (const char *record; (record = span_string(records, 0)) && record[0];) {
        const char *value = string_list_add(&subject->strings, record + 1);
        records = span_from(records, strlen(record) + 1);
        version = record[0] == 'V' ? value : version;
        interpreter = record[0] == 'I' ? value : interpreter;
        if (record[0] == 'P')
            string_list_format(&subject->descriptions, "Python %s in %s", version, value);
        if (record[0] == 'X')
            exclude(subject, value);
        if (record[0] == 'D') {
            string_list_add(&subject->paths, value);
            users_add_directory(subject, value, interpreter);
        }
    }
}

bool python_environment_add(struct subject *subject, const char *interpreter, const char *script) {
    struct timed_child child = {0};
    if (timed_child_fork(&child)) {
        execl(interpreter, interpreter, "-B", "-c", query, script, (char *)NULL);
        fputs(error_text(errno), stderr);
        _exit(EXIT_ERROR);
    }
    bool has_ended = timed_child_wait(&child, subject->seconds);
    struct span output = blob_span(&child.output);
    const uint8_t *start = has_ended ? span_find(output, START) : NULL;
    if (start)
        read_records(subject, span_from(output, (size_t)(start - output.data) + sizeof START));
    blob_free(&child.output);
    if (child.has_timed_out)
        return print_error("%s has not said where its packages are after %u seconds", interpreter,
                           subject->seconds);
    return start || print_error("%s does not say where its packages are%s%s", interpreter,
                                child.last_error[0] ? ": " : "", child.last_error);
}
