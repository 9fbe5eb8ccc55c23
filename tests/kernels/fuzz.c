/* Fuzzing targets for fat binaries and for PTX. Whatever decodes is also run, for a few steps. */
#include "host.h"
#include "images.h"
#include "target.h"

#define ENTRY(body)                                                                                \
    ".entry k(.param .u64 a) .maxntid 64 {.reg .b32 %r<4>; .reg .b64 %d<2>; .reg .pred %p;"        \
    "ld.param.u64 %d0,[a]; mov.u32 %r0,%tid.x;" body "}"

void
broken_promise(const char *condition, const char *file, int line)
{
    fprintf(stderr, "%s:%d: not true: %s\n", file, line, condition);
    abort();
}

static bool
run_image(const uint8_t *bytes, size_t size)
{
    static struct host host;

    /* A size of 0 would promise that the image can be trusted. */
    if (size == 0)
        return false;
    host.step_limit = 1000;
    host.dynamic_shared = 64;
    host_allocate(&host, 256);

    bool is_sound = host_open(&host, bytes, size, 0);

    for (size_t i = 0; is_sound && i < KERNELS->kernel_count(host.module) && i < 4; i++)
        is_sound = host_launch(&host, KERNELS->kernel(host.module, i), 1, 35) == KERNELS_OK;
    REQUIRE(is_sound == (host.result.status == KERNELS_OK));
    REQUIRE(is_sound || host.result.reason[0]);
    host_clear(&host);
    return is_sound;
}

static void
fatbin_seeds(seed_fn sound, seed_fn unsound)
{
    static const enum packing packings[] = {PACKING_PLAIN, PACKING_LZ4, PACKING_ZSTD};

    for (size_t i = 0; i < DLS_COUNT(packings); i++) {
        struct image image = {0};

        image_add(&image, ENTRY_ELF, 87, PACKING_PLAIN, "code");
        unsound(image.bytes, image.size);
        image_add(&image, ENTRY_PTX, 87, packings[i], PTX_HEADER ".entry k(){ret;}");

        /* A machine without the library for a packing refuses it, as the suite of modules says. */
        if (packings[i] == PACKING_PLAIN || run_image(image.bytes, image.size))
            sound(image.bytes, image.size);
    }
}

static void
ptx_seeds(seed_fn sound, seed_fn unsound)
{
    SEED(sound,
         PTX_HEADER ENTRY("cvt.rn.f32.u32 %r1,%r0; fma.rm.ftz.sat.f32 %r1,%r1,0f3F000000,1.5;"
                          "cvt.rn.f16x2.f32 %r2,%r1,%r1; min.NaN.f16x2 %r2,%r2,%r2;"
                          "mov.b64 %d1,{%r1,%r2}; div.s64 %d1,%d1,-3; mov.b64 {%r1,_},%d1;"
                          "mad.hi.cc.u32 %r3,%r1,%r0,7; bfi.b32 %r3,%r3,%r1,%r0,0x10;"
                          "set.ltu.and.u32.f32 %r3,%r1,%r2,!%p; testp.normal.f64 %p,%d1;"
                          "st.global.v2.u32 [%d0+8],{%r3,%r2};"));
    SEED(sound,
         PTX_HEADER ".extern .shared .align 4 .b8 s[];" ENTRY(
             "\n.loc 1 2 3, function_name f, inlined_at 1 4 5\n"
             "L: atom.shared.cas.b32 %r1,[s],0,1; setp.eq.u32 %p,%r1,5; @%p bra L;"
             "shfl.sync.up.b32 %r1|%p,%r0,1,0,-1; bar.red.popc.u32 %r2,0,%p;"
             "vote.sync.ballot.b32 %r3,%p,-1; match.any.sync.b32 %r3,%r1,-1;"
             "T: .branchtargets M; brx.idx 0,T; M: exit;") ".file 1 \"a.cu\"\n.section .d {}");
    SEED(sound, PTX_HEADER ".global .u8 t[]={37,42,100,37,115,0}; .const .u64 c=generic(t)+1;"
                           ".func (.param .b32 r) f(.param .b64 x){.param .b64 l; .reg .b64 %a;"
                           "ld.param.b64 %a,[x]; st.param.b64 [l],%a; st.param.b64 [x],t;"
                           "call (r),vprintf,(x,l); ret;} .alias g,f;" ENTRY(
                               ".local .align 8 .b8 l[8]; cvta.local.u64 %d1,l; st.u64 [%d1],%d0;"
                               "{.param .b32 r; .param .b64 x; st.param.b64 [x],%d0; mov.u64 %d1,g;"
                               "P: .callprototype (.param .b32 _) _ (.param .b64 _);"
                               "call (r),%d1,(x),P;}"));
    SEED(unsound, PTX_HEADER ENTRY("ld.global.nc.v4.s8 {%r0,%r1,%r2,%r3},[%d0+256];"));
    SEED(unsound, PTX_HEADER ".func f(){call f;}" ENTRY("call f;"));
}

static const struct target fatbin_target = {"fatbin", run_image, fatbin_seeds};
static const struct target ptx_target = {"ptx", run_image, ptx_seeds};

const struct target *const targets[] = {&fatbin_target, &ptx_target, NULL};
