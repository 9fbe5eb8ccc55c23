/*
 * Atomic operations on 16 bytes. The __atomic builtins would need libatomic for these, so each is
 * made of the one operation that the processor has.
 */
#include "hooks.h"

__extension__ typedef unsigned __int128 wide;

/* Returns what was there. */
static wide
swap_if_equal(volatile wide *address, wide expected, wide value)
{
    return __sync_val_compare_and_swap(address, expected, value);
}

#define CHANGE(name, result)                                                                       \
    HOOK(wide, __tsan_atomic128_##name, (volatile wide * address, wide value, int order))          \
    {                                                                                              \
        wide old = 0;                                                                              \
                                                                                                   \
        (void)order;                                                                               \
        see_write(address, sizeof(value), CALLER);                                                 \
        for (wide found; (found = swap_if_equal(address, old, result)) != old;)                    \
            old = found;                                                                           \
        return old;                                                                                \
    }

CHANGE(exchange, value)
CHANGE(fetch_add, old + value)
CHANGE(fetch_sub, old - value)
CHANGE(fetch_and, (old & value))
CHANGE(fetch_or, old | value)
CHANGE(fetch_xor, old ^ value)
CHANGE(fetch_nand, ~(old &value))

HOOK(wide, __tsan_atomic128_load, (volatile wide * address, int order))
{
    (void)order;
    see_read(address, sizeof(*address), CALLER);
    return swap_if_equal(address, 0, 0);
}

HOOK(void, __tsan_atomic128_store, (volatile wide * address, wide value, int order))
{
    __tsan_atomic128_exchange(address, value, order);
}

HOOK(wide, __tsan_atomic128_compare_exchange_val,
     (volatile wide * address, wide expected, wide value, int order, int order_on_failure))
{
    (void)order, (void)order_on_failure;
    see_write(address, sizeof(value), CALLER);
    return swap_if_equal(address, expected, value);
}

#define COMPARE(name)                                                                              \
    HOOK(int, __tsan_atomic128_compare_exchange_##name,                                            \
         (volatile wide * address, wide * expected, wide value, int order, int order_on_failure))  \
    {                                                                                              \
        wide wanted = *expected;                                                                   \
                                                                                                   \
        (void)order, (void)order_on_failure;                                                       \
        see_write(address, sizeof(value), CALLER);                                                 \
        *expected = swap_if_equal(address, wanted, value);                                         \
        return *expected == wanted;                                                                \
    }

COMPARE(strong)
COMPARE(weak)
