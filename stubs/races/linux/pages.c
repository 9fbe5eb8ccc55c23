/* The two views are mappings of one memfd, which is closed at once: programs close descriptors. */
#include "races/pages.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PAGES_AT_ONCE 512

size_t
dlf_page_size(void)
{
    return (size_t)getpagesize();
}

const char *
dlf_why_unwatchable(void)
{
    const char *preloaded = getenv("LD_PRELOAD");

    /* Valgrind does not keep registers exact at a fault, so the repeated instruction crashes. */
    if (preloaded && strstr(preloaded, "/vgpreload_core"))
        return "under Valgrind";
    return NULL;
}

/* Returns a descriptor, or -1. */
static int
create_memory(size_t size)
{
    struct rlimit limit;

    /* To pass this limit would raise SIGXFSZ. */
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || size > limit.rlim_cur)
        return -1;

    int file = memfd_create("dlashim", MFD_CLOEXEC);

    if (file >= 0 && ftruncate(file, (off_t)size) != 0) {
        close(file);
        return -1;
    }
    return file;
}

/* NULL on failure. */
static uint8_t *
map(size_t size, int protection, int file)
{
    /*
     * After mlockall(MCL_FUTURE) a new mapping is locked, and so filled in and counted against a
     * limit, however little of it is used. One that has been unlocked stays so as it grows.
     */
    void *page = mmap(NULL, dlf_page_size(), protection, MAP_SHARED, file, 0);

    if (page == MAP_FAILED)
        return NULL;
    syscall(SYS_munlock, page, dlf_page_size());

    void *whole = mremap(page, dlf_page_size(), size, MREMAP_MAYMOVE);

    if (whole == MAP_FAILED) {
        munmap(page, dlf_page_size());
        return NULL;
    }
    /* A core dump would fill in every page that was never used. */
    madvise(whole, size, MADV_DONTDUMP);
    return whole;
}

/* Replaces what is at `address`. A forked child inherits no lock on its memory. */
static bool
map_again(void *address, size_t size, int protection, int file)
{
    if (mmap(address, size, protection, MAP_SHARED | MAP_FIXED, file, 0) == MAP_FAILED)
        return false;
    madvise(address, size, MADV_DONTDUMP);
    return true;
}

bool
dlf_views_map(struct dlf_views *views)
{
    int file = create_memory(views->size);

    if (file < 0)
        return false;
    views->outer = map(views->size, PROT_NONE, file);
    views->inner = map(views->size, PROT_READ | PROT_WRITE, file);
    close(file);
    if (views->outer && views->inner)
        return true;
    if (views->outer)
        munmap(views->outer, views->size);
    if (views->inner)
        munmap(views->inner, views->size);
    return false;
}

bool
dlf_pages_protect(uint8_t *outer, size_t size, enum dlf_protection protection)
{
    static const int flags[] = {
        [DLF_OPEN] = PROT_READ | PROT_WRITE, [DLF_READ_ONLY] = PROT_READ, [DLF_CLOSED] = PROT_NONE};

    return mprotect(outer, size, flags[protection]) == 0;
}

bool
dlf_pages_are_plain(const uint8_t *start, size_t size)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    uintptr_t next = (uintptr_t)start; /* All before it is plain. */
    char *line = NULL;
    size_t capacity = 0;

    if (!maps)
        return false;
    while (next - (uintptr_t)start < size && getline(&line, &capacity, maps) > 0) {
        char *rest;
        uintptr_t begin = strtoull(line, &rest, 16);
        uintptr_t end = strtoull(rest + 1, &rest, 16);

        if (end <= next)
            continue;
        if (begin > next || strncmp(rest, " rw-", 4) != 0)
            break;
        next = end;
    }
    free(line);
    fclose(maps);
    return next - (uintptr_t)start >= size;
}

void
dlf_pages_erase(uint8_t *inner, size_t size)
{
    /* qemu-user accepts this advice and ignores it, so it is trusted only once it has worked. */
    static bool has_worked;

    if (size == 0)
        return;
    if (!has_worked)
        inner[0] = 1;

    bool accepted = madvise(inner, size, MADV_REMOVE) == 0;

    has_worked = has_worked || inner[0] == 0;
    if (!accepted || !has_worked)
        memset(inner, 0, size);
}

/* The pages are shared, so their bytes stay. Only this view's entries in the page table go. */
void
dlf_pages_unload(uint8_t *outer, size_t size)
{
    madvise(outer, size, MADV_DONTNEED);
}

/* Reading a page that was never used would allocate it, so only those in memory are copied. */
static bool
copy_used_pages(const struct dlf_views *views, int file)
{
    size_t page = dlf_page_size();
    unsigned char used[PAGES_AT_ONCE];

    for (size_t i = 0; i < views->size / page; i++) {
        size_t offset = i * page;
        size_t batch = views->size - offset;

        if (batch > PAGES_AT_ONCE * page)
            batch = PAGES_AT_ONCE * page;
        if (i % PAGES_AT_ONCE == 0 && mincore(views->inner + offset, batch, used) != 0)
            memset(used, 1, sizeof(used));
        /* Other threads may be writing these bytes, so ThreadSanitizer must not see this read. */
        if (used[i % PAGES_AT_ONCE] & 1 &&
            syscall(SYS_pwrite64, file, views->inner + offset, page, offset) != (long)page)
            return false;
    }
    return true;
}

void
dlf_views_before_fork(struct dlf_views *views)
{
    views->copy = create_memory(views->size);
    if (views->copy >= 0 && !copy_used_pages(views, views->copy)) {
        close(views->copy);
        views->copy = -1;
    }
}

void
dlf_views_in_parent(struct dlf_views *views)
{
    if (views->copy >= 0)
        close(views->copy);
}

bool
dlf_views_in_child(struct dlf_views *views)
{
    const int private = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED;
    bool moved = views->copy >= 0 && map_again(views->outer, views->size, PROT_NONE, views->copy) &&
                 map_again(views->inner, views->size, PROT_READ | PROT_WRITE, views->copy);

    if (views->copy >= 0)
        close(views->copy);
    if (!moved) {
        (void)mmap(views->outer, views->size, PROT_NONE, private, -1, 0);
        (void)mmap(views->inner, views->size, PROT_READ | PROT_WRITE, private, -1, 0);
    }
    return moved;
}
