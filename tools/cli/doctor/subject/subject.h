/* The subject of `fatrt doctor`: the files to examine, and those among them that use a GPU. */
#ifndef TOOLS_CLI_DOCTOR_SUBJECT_SUBJECT_H
#define TOOLS_CLI_DOCTOR_SUBJECT_SUBJECT_H

#include "tools/cli/doctor/loader/library_search.h"

/* A program or a library that uses a GPU. */
struct gpu_user {
    struct gpu_user *next;
    const char *path;
    /* Null if this file must work. A package may hold files that are never loaded, such as a build
     * for each version of CUDA, so it works if one of its files does. */
    const char *package;
    struct load_request request;
    const struct library *order;   /* of a process that has loaded it */
    const struct library *library; /* itself, in that order */
    unsigned linked_vendors;       /* whose libraries or registered code that order has */
    struct driver_mentions mentions;
};

/* Starts zeroed, and lasts as long as the process. */
struct subject {
    struct string_list descriptions;    /* for people */
    struct string_list paths, excludes; /* for the search for GPU code */
    struct gpu_user *users;             /* those that must work come first */
    /* The vendors that a file which must work is built for, those that any file is linked for, and
     * those whose library any file may open. */
    unsigned required_vendors, linked_vendors, mentioned_vendors;
    bool has_other_files;  /* it names something that no loader takes, such as a wheel */
    bool is_named;         /* by the user; else it is the active Python environment */
    const char *cpu_build; /* a framework that is installed without GPU support, or null */
    unsigned seconds;      /* that an interpreter may take to answer */
    struct string_list strings;
};

/* These print an error and return false if it cannot be read. The first is for a file or a
 * directory. */
bool subject_add_path(struct subject *subject, const char *path);
/* The program that the command line runs, also behind a launcher such as mpirun. */
bool subject_add_command(struct subject *subject, char *const *argv);
/* It adds nothing if there is no Python. */
bool subject_add_active_python(struct subject *subject);

/* Works out what each user loads, and adds the libraries with GPU code to the paths. */
void subject_finish(struct subject *subject);

#endif
