/* The hooks do each atomic operation themselves, so each must give the right answer. */
#include <stdint.h>
#include <stdio.h>

#define ORDER __ATOMIC_ACQ_REL

static int failures;

static void
expect(int holds, const char *type, int line)
{
    if (!holds)
        failures += printf("line %d is wrong for %s\n", line, type);
}

#define EXPECT(condition) expect(condition, name, __LINE__)

#define TRY(type)                                                                                  \
    static void try_##type(const char *name)                                                       \
    {                                                                                              \
        static type value;                                                                         \
        type expected = 1;                                                                         \
                                                                                                   \
        __atomic_store_n(&value, 12, __ATOMIC_RELEASE);                                            \
        EXPECT(__atomic_fetch_add(&value, 3, ORDER) == 12);                                        \
        EXPECT(__atomic_fetch_sub(&value, 1, ORDER) == 15);                                        \
        EXPECT(__atomic_fetch_and(&value, 7, ORDER) == 14);                                        \
        EXPECT(__atomic_fetch_or(&value, 3, ORDER) == 6);                                          \
        EXPECT(__atomic_fetch_xor(&value, 2, ORDER) == 7);                                         \
        EXPECT(__atomic_fetch_nand(&value, 6, ORDER) == 5);                                        \
        EXPECT(__atomic_exchange_n(&value, 9, ORDER) == (type) ~(type)4);                          \
        EXPECT(!__atomic_compare_exchange_n(&value, &expected, 2, 0, ORDER, __ATOMIC_ACQUIRE));    \
        EXPECT(expected == 9);                                                                     \
        EXPECT(__atomic_compare_exchange_n(&value, &expected, 2, 0, ORDER, __ATOMIC_ACQUIRE));     \
        EXPECT(__atomic_load_n(&value, __ATOMIC_ACQUIRE) == 2);                                    \
    }

TRY(uint8_t)
TRY(uint16_t)
TRY(uint32_t)
TRY(uint64_t)
#ifdef WIDE
TRY(__uint128_t)
#endif

int
main(void)
{
    try_uint8_t("8 bits");
    try_uint16_t("16 bits");
    try_uint32_t("32 bits");
    try_uint64_t("64 bits");
#ifdef WIDE
    try___uint128_t("128 bits");
#endif
    return failures != 0;
}
