/*
 * The calls by which the system reads or writes a buffer.
 *
 * On a protected page they do not fault. They fail, or come back short with no error, and a
 * datagram is lost. So each is judged before the call, and its pages stay open until it returns.
 */
#include "wrappers.h"

#include <limits.h>
#include <sys/socket.h>
#include <sys/uio.h>

_Static_assert(sizeof(off_t) == sizeof(long), "the functions with and without 64 are alike");

/* The buffers of one call. */
struct loan {
    const struct iovec *parts; /* borrowed */
    size_t count;
    enum dlf_cpu_kind kind;
    bool is_made;
};

static struct loan
lend(const struct iovec *parts, size_t count, enum dlf_cpu_kind kind, const void *caller)
{
    struct loan loan = {parts, count, kind, false};

    /* The system refuses such a list. */
    if (!parts || count > IOV_MAX)
        return loan;
    for (size_t i = 0; i < count; i++) {
        struct dlf_cpu_access access = access_of(parts[i].iov_base, parts[i].iov_len, kind, caller);

        if (may_be_watched(parts[i].iov_base, parts[i].iov_len))
            loan.is_made |= dlf_cpu_lend(&access, true);
    }
    return loan;
}

static void
take_back(const struct loan *loan)
{
    for (size_t i = 0; loan->is_made && i < loan->count; i++) {
        const struct iovec *part = &loan->parts[i];
        struct dlf_cpu_access access = access_of(part->iov_base, part->iov_len, loan->kind, NULL);

        if (may_be_watched(part->iov_base, part->iov_len))
            dlf_cpu_take_back(&access);
    }
}

/* NOLINTBEGIN(bugprone-macro-parentheses): `arguments` is a list that has its own. */
#define WITH_BUFFER(type, name, parameters, arguments, buffer, size, kind)                         \
    WRAPPER(type, name, parameters)                                                                \
    {                                                                                              \
        const struct iovec part = {(void *)(buffer), size};                                        \
        struct loan loan = lend(&part, 1, kind, CALLER);                                           \
        type result = NEXT(name) arguments;                                                        \
                                                                                                   \
        take_back(&loan);                                                                          \
        return result;                                                                             \
    }

#define WITH_PARTS(name, parameters, arguments, parts, count, kind)                                \
    WRAPPER(ssize_t, name, parameters)                                                             \
    {                                                                                              \
        struct loan loan = lend(parts, (size_t)(count), kind, CALLER);                             \
        ssize_t result = NEXT(name) arguments;                                                     \
                                                                                                   \
        take_back(&loan);                                                                          \
        return result;                                                                             \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

/* clang-format off */
WITH_BUFFER(ssize_t, read, (int file, void *to, size_t size),
    (file, to, size), to, size, DLF_CPU_WRITES)
WITH_BUFFER(ssize_t, __read_chk, (int file, void *to, size_t size, size_t room),
    (file, to, size, room), to, size, DLF_CPU_WRITES)
WITH_BUFFER(ssize_t, pread, (int file, void *to, size_t size, off_t at),
    (file, to, size, at), to, size, DLF_CPU_WRITES)
WITH_BUFFER(ssize_t, __pread_chk, (int file, void *to, size_t size, off_t at, size_t room),
    (file, to, size, at, room), to, size, DLF_CPU_WRITES)
WITH_BUFFER(ssize_t, pread64, (int file, void *to, size_t size, off_t at),
    (file, to, size, at), to, size, DLF_CPU_WRITES)
WITH_BUFFER(ssize_t, __pread64_chk, (int file, void *to, size_t size, off_t at, size_t room),
    (file, to, size, at, room), to, size, DLF_CPU_WRITES)
WITH_BUFFER(ssize_t, recv, (int file, void *to, size_t size, int flags),
    (file, to, size, flags), to, size, DLF_CPU_WRITES)
WITH_BUFFER(ssize_t, __recv_chk, (int file, void *to, size_t size, size_t room, int flags),
    (file, to, size, room, flags), to, size, DLF_CPU_WRITES)
WITH_BUFFER(ssize_t, recvfrom,
    (int file, void *to, size_t size, int flags, void *peer, void *length),
    (file, to, size, flags, peer, length), to, size, DLF_CPU_WRITES)
WITH_BUFFER(ssize_t, __recvfrom_chk,
    (int file, void *to, size_t size, size_t room, int flags, void *peer, void *length),
    (file, to, size, room, flags, peer, length), to, size, DLF_CPU_WRITES)
WITH_BUFFER(ssize_t, getrandom, (void *to, size_t size, unsigned flags),
    (to, size, flags), to, size, DLF_CPU_WRITES)

WITH_BUFFER(ssize_t, write, (int file, const void *from, size_t size),
    (file, from, size), from, size, DLF_CPU_READS)
WITH_BUFFER(ssize_t, pwrite, (int file, const void *from, size_t size, off_t at),
    (file, from, size, at), from, size, DLF_CPU_READS)
WITH_BUFFER(ssize_t, pwrite64, (int file, const void *from, size_t size, off_t at),
    (file, from, size, at), from, size, DLF_CPU_READS)
WITH_BUFFER(ssize_t, send, (int file, const void *from, size_t size, int flags),
    (file, from, size, flags), from, size, DLF_CPU_READS)
WITH_BUFFER(ssize_t, sendto,
    (int file, const void *from, size_t size, int flags, const void *peer, socklen_t length),
    (file, from, size, flags, peer, length), from, size, DLF_CPU_READS)

/* The C library makes the system calls of these itself, where no wrapper can reach. */
WITH_BUFFER(size_t, fread, (void *to, size_t size, size_t count, FILE *file),
    (to, size, count, file), to, (size * count), DLF_CPU_WRITES)
WITH_BUFFER(size_t, __fread_chk,
    (void *to, size_t room, size_t size, size_t count, FILE *file),
    (to, room, size, count, file), to, (size * count), DLF_CPU_WRITES)
WITH_BUFFER(size_t, fwrite, (const void *from, size_t size, size_t count, FILE *file),
    (from, size, count, file), from, (size * count), DLF_CPU_READS)
WITH_BUFFER(size_t, fread_unlocked, (void *to, size_t size, size_t count, FILE *file),
    (to, size, count, file), to, (size * count), DLF_CPU_WRITES)
WITH_BUFFER(size_t, __fread_unlocked_chk,
    (void *to, size_t room, size_t size, size_t count, FILE *file),
    (to, room, size, count, file), to, (size * count), DLF_CPU_WRITES)
WITH_BUFFER(size_t, fwrite_unlocked,
    (const void *from, size_t size, size_t count, FILE *file),
    (from, size, count, file), from, (size * count), DLF_CPU_READS)

WITH_PARTS(readv, (int file, const struct iovec *parts, int count),
    (file, parts, count), parts, count, DLF_CPU_WRITES)
WITH_PARTS(preadv, (int file, const struct iovec *parts, int count, off_t at),
    (file, parts, count, at), parts, count, DLF_CPU_WRITES)
WITH_PARTS(preadv64, (int file, const struct iovec *parts, int count, off_t at),
    (file, parts, count, at), parts, count, DLF_CPU_WRITES)
WITH_PARTS(preadv2, (int file, const struct iovec *parts, int count, off_t at, int flags),
    (file, parts, count, at, flags), parts, count, DLF_CPU_WRITES)
WITH_PARTS(preadv64v2, (int file, const struct iovec *parts, int count, off_t at, int flags),
    (file, parts, count, at, flags), parts, count, DLF_CPU_WRITES)
WITH_PARTS(writev, (int file, const struct iovec *parts, int count),
    (file, parts, count), parts, count, DLF_CPU_READS)
WITH_PARTS(pwritev, (int file, const struct iovec *parts, int count, off_t at),
    (file, parts, count, at), parts, count, DLF_CPU_READS)
WITH_PARTS(pwritev64, (int file, const struct iovec *parts, int count, off_t at),
    (file, parts, count, at), parts, count, DLF_CPU_READS)
WITH_PARTS(pwritev2, (int file, const struct iovec *parts, int count, off_t at, int flags),
    (file, parts, count, at, flags), parts, count, DLF_CPU_READS)
WITH_PARTS(pwritev64v2, (int file, const struct iovec *parts, int count, off_t at, int flags),
    (file, parts, count, at, flags), parts, count, DLF_CPU_READS)
WITH_PARTS(recvmsg, (int file, struct msghdr *message, int flags),
    (file, message, flags),
    message ? message->msg_iov : NULL, message ? message->msg_iovlen : 0, DLF_CPU_WRITES)
WITH_PARTS(sendmsg, (int file, const struct msghdr *message, int flags),
    (file, message, flags),
    message ? message->msg_iov : NULL, message ? message->msg_iovlen : 0, DLF_CPU_READS)
/* clang-format on */
