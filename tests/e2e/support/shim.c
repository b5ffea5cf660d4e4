/* Preloaded to imitate what this machine lacks. SHIM names the behaviour. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

static int is(const char *mode) {
    const char *set = getenv("SHIM");
    return set && strcmp(set, mode) == 0;
}

/* proot's --link2symlink: the file moves aside, and both names become symlinks to it. */
int link(const char *from, const char *to) {
    if (!is("link2symlink")) return REAL(link)(from, to);
    if (access(to, F_OK) == 0) return errno = EEXIST, -1;
    char aside[4096];
    snprintf(aside, sizeof aside, "%s/l2s.%d.%ld", getenv("SHIM_DIR"), getpid(), random());
    return rename(from, aside) || symlink(aside, from) || symlink(aside, to) ? -1 : 0;
}

/* Android's shared storage has no modes. */
int fchmod(int fd, mode_t mode) {
    return is("no-chmod") ? (errno = EPERM, -1) : REAL(fchmod)(fd, mode);
}

/* A fault for thumb and its children, shared through the file SHIM_FAULT. See fault.rs. */
enum { KILL = 1, STOP, FREEZE, FULL };
static volatile struct { int kind, at, only_git, steps, thumb, has_fired, is_in_git; } *fault;

static int is_thumb(void) { return strcmp(program_invocation_short_name, "thumb") == 0; }

__attribute__((constructor)) static void map_fault(void) {
    if (!getenv("SHIM_FAULT")) return;
    int file = open(getenv("SHIM_FAULT"), O_RDWR);
    fault = mmap(NULL, sizeof *fault, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    if (is_thumb()) fault->thumb = getpid();
}

static void fire(void) {
    fault->is_in_git = !is_thumb();
    fault->has_fired = 1;
    if (fault->kind == KILL) kill(fault->thumb, SIGKILL), kill(getpid(), SIGKILL);
    if (fault->kind == STOP) kill(fault->thumb, SIGINT), usleep(100000);
    while (fault->kind == FREEZE) usleep(2000);
}

/* A write, sync, rename or unlink. SHIM=kill is kill -9 at thumb's nth. */
static void step(void) {
    static int steps;
    if (is("kill") && is_thumb() && __atomic_add_fetch(&steps, 1, __ATOMIC_SEQ_CST) == atoi(getenv("SHIM_AT")))
        kill(getpid(), SIGKILL);
    if (fault && fault->kind && !(fault->only_git && is_thumb()) &&
        __atomic_add_fetch(&fault->steps, 1, __ATOMIC_SEQ_CST) == fault->at)
        fire();
}

static int has_no_room(int fd) {
    struct stat status;
    step();
    return fault && fault->kind == FULL && fault->has_fired && !fstat(fd, &status) && S_ISREG(status.st_mode);
}

ssize_t write(int fd, const void *bytes, size_t size) {
    return has_no_room(fd) ? (errno = ENOSPC, -1) : REAL(write)(fd, bytes, size);
}

ssize_t pwrite64(int fd, const void *bytes, size_t size, off64_t at) {
    return has_no_room(fd) ? (errno = ENOSPC, -1) : REAL(pwrite64)(fd, bytes, size, at);
}

/* Another program, SHIM_RUN, that gets its turn at just this moment. */
static void run_if(const char *mode) {
    if (is(mode) && is_thumb() && system(getenv("SHIM_RUN")) == -1) abort();
}

int fsync(int fd) { return step(), run_if("before-fsync"), REAL(fsync)(fd); }
int rename(const char *from, const char *to) { return step(), run_if("before-rename"), REAL(rename)(from, to); }
int unlink(const char *path) { return step(), REAL(unlink)(path); }

/* The wall clock runs SHIM_CLOCK seconds ahead. */
static long shift(void) {
    const char *set = getenv("SHIM_CLOCK");
    return set ? atol(set) : 0;
}

int clock_gettime(clockid_t clock, struct timespec *time) {
    int result = REAL(clock_gettime)(clock, time);
    if (clock == CLOCK_REALTIME) time->tv_sec += shift();
    return result;
}

int gettimeofday(struct timeval *time, void *zone) {
    int result = REAL(gettimeofday)(time, zone);
    time->tv_sec += shift();
    return result;
}
