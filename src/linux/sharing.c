/* SPDX-License-Identifier: MIT */
/*
 * Files that several processes use at once. The locks belong to the open file and not to the
 * process, so two copies of the shim in one process take turns too. Where a file system has no
 * locks, the writers go on without them.
 */
#include "base/platform.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    TURN_BYTE,
    USERS_BYTE
};

void *
dls_map_shared(const char *path, size_t *size)
{
    int file = open(path, O_RDWR | O_CLOEXEC);
    void *bytes = MAP_FAILED;
    struct stat status;

    if (file < 0)
        return NULL;
    if (fstat(file, &status) == 0) {
        *size = (size_t)status.st_size;
        bytes = mmap(NULL, *size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    }

    int error = errno;

    close(file);
    errno = error;
    return bytes == MAP_FAILED ? NULL : bytes;
}

void
dls_unmap_shared(void *bytes, size_t size)
{
    munmap(bytes, size);
}

/* Returns false only if someone else holds the byte. */
static bool
lock_byte(FILE *file, int command, short type, off_t byte)
{
    struct flock range = {.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};

    while (fcntl(fileno(file), command, &range) != 0)
        if (errno != EINTR)
            return errno != EAGAIN && errno != EACCES;
    return true;
}

void
dls_file_take_turn(FILE *file)
{
    lock_byte(file, F_OFD_SETLKW, F_WRLCK, TURN_BYTE);
}

void
dls_file_end_turn(FILE *file)
{
    lock_byte(file, F_OFD_SETLK, F_UNLCK, TURN_BYTE);
}

bool
dls_file_join(FILE *file)
{
    bool alone = lock_byte(file, F_OFD_SETLK, F_WRLCK, USERS_BYTE);

    lock_byte(file, F_OFD_SETLK, F_RDLCK, USERS_BYTE);
    return alone;
}

bool
dls_file_cut(FILE *file, long size)
{
    /* A device such as /dev/null cannot be cut, and holds nothing anyway. */
    return ftruncate(fileno(file), size) == 0 || errno == EINVAL;
}

/* Takes back the signal that a write has raised along with `error`, unless one was pending already.
 */
static void
withdraw_signal(int error, const sigset_t *pending_before)
{
    int number = error == EPIPE ? SIGPIPE : SIGXFSZ;
    sigset_t raised;

    if ((error != EPIPE && error != EFBIG) || sigismember(pending_before, number))
        return;
    sigemptyset(&raised);
    sigaddset(&raised, number);
    sigtimedwait(&raised, NULL, &(struct timespec){0});
}

int
dls_file_write(FILE *file, const char *bytes, size_t size)
{
    sigset_t fatal, mask, pending;

    sigemptyset(&fatal);
    sigaddset(&fatal, SIGPIPE);
    sigaddset(&fatal, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &fatal, &mask);
    sigpending(&pending);

    int error = fwrite(bytes, 1, size, file) == size && fflush(file) == 0 ? 0 : errno;

    withdraw_signal(error, &pending);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    return error;
}

uint64_t
dls_file_size(FILE *file)
{
    struct stat status;

    return fstat(fileno(file), &status) == 0 ? (uint64_t)status.st_size : 0;
}

bool
dls_file_read_at(FILE *file, uint64_t offset, void *to, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t length =
            pread(fileno(file), (char *)to + done, size - done, (off_t)(offset + done));

        if (length == 0 || (length < 0 && errno != EINTR))
            return false;
        if (length > 0)
            done += (size_t)length;
    }
    return true;
}

struct dls_file_id
dls_file_identify(FILE *file)
{
    struct stat status;

    if (fstat(fileno(file), &status) != 0)
        return (struct dls_file_id){0};
    return (struct dls_file_id){status.st_dev, status.st_ino};
}
