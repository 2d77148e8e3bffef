/* The guard starts a sandbox, serves it, and ends it. It is the part that a build cannot get around. */
#pragma once
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../shared.h"

/* main.c */
long must(long result, const char *what); /* exits with a message if the result is negative */
char *joined(const char *first, const char *second);

/* layout.c */
void start_layout(const char *directory, bool confined);
void add_mount(enum access access, const char *inside, const char *outside);
void add_private_directory(const char *inside);
void add_link(const char *inside, const char *target);
const struct table *write_layout(const char *path);
void remove_tree(int parent, const char *name);

/* files.c */
void restrict_files(const struct table *table, int abi, const char *mapper, const char *table_path);

/* filter.c */
int restrict_system_calls(void); /* returns the descriptor on which the supervisor gets requests */

/* supervisor.c */
void serve_request(const struct table *table, int listener);

/* processes.c */
bool is_in_sandbox(int pid);
bool is_group_in_sandbox(int group);
void end_all_processes(void);
