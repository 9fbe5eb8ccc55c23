/*
 * The hooks that stand in for atomic operations, and so must also do them. The order that the
 * program asks for is only known at run time. The strongest is right for all, so that one is used.
 */
#include "hooks.h"

#define ORDER __ATOMIC_SEQ_CST

#define CHANGE(bits, name, builtin)                                                                \
    HOOK(uint##bits##_t, __tsan_atomic##bits##_##name,                                             \
         (volatile uint##bits##_t * address, uint##bits##_t value, int order))                     \
    {                                                                                              \
        (void)order;                                                                               \
        see_write(address, sizeof(value), CALLER);                                                 \
        return builtin(address, value, ORDER);                                                     \
    }

#define COMPARE(bits, name)                                                                        \
    HOOK(int, __tsan_atomic##bits##_compare_exchange_##name,                                       \
         (volatile uint##bits##_t * address, uint##bits##_t * expected, uint##bits##_t value,      \
          int order, int order_on_failure))                                                        \
    {                                                                                              \
        (void)order, (void)order_on_failure;                                                       \
        see_write(address, sizeof(value), CALLER);                                                 \
        return __atomic_compare_exchange_n(address, expected, value, false, ORDER, ORDER);         \
    }

#define ATOMICS(bits)                                                                              \
    HOOK(uint##bits##_t, __tsan_atomic##bits##_load,                                               \
         (const volatile uint##bits##_t *address, int order))                                      \
    {                                                                                              \
        (void)order;                                                                               \
        see_read(address, sizeof(*address), CALLER);                                               \
        return __atomic_load_n(address, ORDER);                                                    \
    }                                                                                              \
    HOOK(void, __tsan_atomic##bits##_store,                                                        \
         (volatile uint##bits##_t * address, uint##bits##_t value, int order))                     \
    {                                                                                              \
        (void)order;                                                                               \
        see_write(address, sizeof(value), CALLER);                                                 \
        __atomic_store_n(address, value, ORDER);                                                   \
    }                                                                                              \
    HOOK(uint##bits##_t, __tsan_atomic##bits##_compare_exchange_val,                               \
         (volatile uint##bits##_t * address, uint##bits##_t expected, uint##bits##_t value,        \
          int order, int order_on_failure))                                                        \
    {                                                                                              \
        (void)order, (void)order_on_failure;                                                       \
        see_write(address, sizeof(value), CALLER);                                                 \
        return __sync_val_compare_and_swap(address, expected, value);                              \
    }                                                                                              \
    COMPARE(bits, strong)                                                                          \
    COMPARE(bits, weak)                                                                            \
    CHANGE(bits, exchange, __atomic_exchange_n)                                                    \
    CHANGE(bits, fetch_add, __atomic_fetch_add)                                                    \
    CHANGE(bits, fetch_sub, __atomic_fetch_sub)                                                    \
    CHANGE(bits, fetch_and, __atomic_fetch_and)                                                    \
    CHANGE(bits, fetch_or, __atomic_fetch_or)                                                      \
    CHANGE(bits, fetch_xor, __atomic_fetch_xor)                                                    \
    CHANGE(bits, fetch_nand, __atomic_fetch_nand)

/* NOLINTBEGIN(readability-non-const-parameter): the builtins write through the pointers. */
ATOMICS(8)
ATOMICS(16)
ATOMICS(32)
ATOMICS(64)
/* NOLINTEND(readability-non-const-parameter) */

HOOK(void, __tsan_atomic_thread_fence, (int order))
{
    (void)order;
    __atomic_thread_fence(ORDER);
}

/* The call itself keeps the compiler from moving accesses across it. */
HOOK(void, __tsan_atomic_signal_fence, (int order))
{
    (void)order;
}
