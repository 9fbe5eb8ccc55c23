/*
 * Expected values were read in NVIDIA's headers of DRIVE OS 6.0.10, unless a comment calls them the
 * fake's choice. None was measured on a real library.
 */
#include <cuda.h>

#include "nvscibuf_fixture.h"

#define CONFLICT NvSciError_ReconciliationFailed
#define COMPRESSED NvSciBufCompressionType_GenericCompressible
#define PLAIN NvSciBufCompressionType_None

static const NvSciRmGpuId one = {{1}}, two = {{2}};

static NvSciBufAttrList
gpu_list(NvSciRmGpuId gpu)
{
    NvSciBufAttrList list = raw_list(64);

    assert_ok(SET(list, GENERAL(GpuId), NvSciRmGpuId, gpu));
    return list;
}

static NvSciBufAttrList
cache_list(NvSciRmGpuId gpu, bool caches)
{
    NvSciBufAttrList list = gpu_list(gpu);

    assert_ok(SET(list, GENERAL(EnableGpuCache), NvSciBufAttrValGpuCache, {gpu, caches}));
    return list;
}

static NvSciBufAttrList
compressing_list(NvSciRmGpuId gpu)
{
    NvSciBufAttrList list = gpu_list(gpu);

    assert_ok(
        SET(list, GENERAL(EnableGpuCompression), NvSciBufAttrValGpuCompression, {gpu, COMPRESSED}));
    return list;
}

static NvSciBufAttrList
cpu_list(bool access, bool caches)
{
    NvSciBufAttrList list = raw_list(64);

    assert_ok(SET(list, GENERAL(NeedCpuAccess), bool, access));
    assert_ok(SET(list, GENERAL(EnableCpuCache), bool, caches));
    return list;
}

static NvSciBufAttrList
engine_list(NvSciBufHwEngName engine)
{
    NvSciBufAttrList list = raw_list(64);

    assert_ok(SET(list, GENERAL(PeerHwEngineArray), NvSciBufPeerHwEngine,
                  {engine, NvSciBufPlatformName_Orin}));
    return list;
}

/* Reconciles two lists, and checks that the result satisfies both. */
static void
merge(NvSciBufAttrList first, NvSciBufAttrList second)
{
    bool valid = false;

    assert_ok(reconcile(first, second));
    assert_ok(
        NvSciBufAttrListValidateReconciled(merged, (NvSciBufAttrList[]){first, second}, 2, &valid));
    assert_true(valid);
}

#define assert_caches(key, ...)                                                                    \
    assert_value(merged, GENERAL(key), NvSciBufAttrValGpuCache, __VA_ARGS__)
#define assert_compression(...)                                                                    \
    assert_value(merged, GENERAL(EnableGpuCompression), NvSciBufAttrValGpuCompression, __VA_ARGS__)

TEST(gpu_caches_unless_a_list_forbids_it)
{
    NvSciBufAttrList forbidding = cache_list(one, false), stray = gpu_list(two),
                     both = gpu_list(one);
    bool valid;

    merge(gpu_list(one), raw_list(64));
    assert_caches(EnableGpuCache, {one, true});
    assert_int_equal(NvSciBufAttrListValidateReconciled(merged, &forbidding, 1, &valid), CONFLICT);
    merge(cache_list(one, true), forbidding);
    assert_caches(EnableGpuCache, {one, false});
    assert_ok(
        SET(both, GENERAL(EnableGpuCache), NvSciBufAttrValGpuCache, {one, true}, {two, true}));
    assert_explained(reconcile(both, gpu_list(two)), CONFLICT, "bad-attributes", "give one");
    assert_ok(SET(stray, GENERAL(EnableGpuCache), NvSciBufAttrValGpuCache, {one, true}));
    assert_explained(reconcile(stray, NULL), CONFLICT, "bad-attributes", "GpuId does not");
}

TEST(caching_gpu_needs_coherency_once_it_shares_the_buffer)
{
    merge(gpu_list(one), gpu_list(two));
    assert_caches(GpuSwNeedCacheCoherency, {one, false}, {two, false});
    merge(gpu_list(one), cache_list(two, false));
    assert_caches(GpuSwNeedCacheCoherency, {one, true}, {two, false});
    merge(gpu_list(one), cpu_list(true, false));
    assert_caches(GpuSwNeedCacheCoherency, {one, true});
    merge(gpu_list(one), engine_list(NvSciBufHwEngName_DLA));
    assert_caches(GpuSwNeedCacheCoherency, {one, true});
    merge(gpu_list(one), engine_list(NvSciBufHwEngName_Gpu));
    assert_caches(GpuSwNeedCacheCoherency, {one, false});
}

TEST(compression_is_for_one_gpu_that_has_the_buffer_to_itself)
{
    NvSciBufAttrList stray = gpu_list(two);

    merge(compressing_list(one), gpu_list(two));
    assert_compression({one, COMPRESSED}, {two, PLAIN});
    merge(compressing_list(one), compressing_list(two));
    assert_compression({one, PLAIN}, {two, PLAIN});
    merge(compressing_list(one), cpu_list(true, false));
    assert_compression({one, PLAIN});
    merge(compressing_list(one), engine_list(NvSciBufHwEngName_DLA));
    assert_compression({one, PLAIN});
    assert_refused(
        SET(stray, GENERAL(EnableGpuCompression), NvSciBufAttrValGpuCompression, {two, PLAIN}), BAD,
        "bad-attributes");
    assert_ok(SET(stray, GENERAL(EnableGpuCompression), NvSciBufAttrValGpuCompression,
                  {one, COMPRESSED}));
    assert_explained(reconcile(stray, NULL), CONFLICT, "bad-attributes", "GpuId does not");
}

static NvSciBufAttrList
video_list(NvSciRmGpuId gpu)
{
    NvSciBufAttrList list = gpu_list(gpu);

    assert_ok(SET(list, GENERAL(VidMem_GpuId), NvSciRmGpuId, gpu));
    return list;
}

TEST(video_memory_is_that_of_one_discrete_gpu)
{
    NvSciRmGpuId integrated, invalid;

    memset(&invalid, 0xff, sizeof(invalid)); /* the fake's choice */
    merge(gpu_list(one), raw_list(64));
    assert_value(merged, GENERAL(VidMem_GpuId), NvSciRmGpuId, invalid);
    merge(video_list(one), raw_list(64));
    assert_value(merged, GENERAL(VidMem_GpuId), NvSciRmGpuId, one);
    assert_explained(reconcile(video_list(one), video_list(two)), CONFLICT, "bad-attributes",
                     "disagree");
    assert_ok(cuInit(0));
    assert_ok(cuDeviceGetUuid((CUuuid *)&integrated, 0));
    assert_explained(reconcile(video_list(integrated), NULL), CONFLICT, "bad-attributes",
                     "integrated");
}

/* That the display and the camera's input are the isochronous engines is the fake's choice. */
TEST(cpu_needs_coherency_with_caching_access_and_an_isochronous_engine)
{
    for (unsigned i = 0; i < 8; i++) {
        merge(cpu_list(i & 1, i & 2),
              engine_list(i & 4 ? NvSciBufHwEngName_Display : NvSciBufHwEngName_DLA));
        assert_value(merged, GENERAL(CpuNeedSwCacheCoherency), bool, i == 7);
    }
}

TEST(peers_are_united_and_checked)
{
    NvSciBufAttrList first = raw_list(64), second = raw_list(64);

    assert_ok(SET(first, GENERAL(PeerLocationInfo), NvSciBufPeerLocationInfo, {1, 1, 0}));
    assert_ok(
        SET(second, GENERAL(PeerLocationInfo), NvSciBufPeerLocationInfo, {1, 2, 0}, {1, 1, 0}));
    merge(first, second);
    assert_value(merged, GENERAL(PeerLocationInfo), NvSciBufPeerLocationInfo, {1, 1, 0}, {1, 2, 0});
    assert_refused(SET(first, GENERAL(PeerHwEngineArray), NvSciBufPeerHwEngine,
                       {NvSciBufHwEngName_Num, NvSciBufPlatformName_Orin}),
                   BAD, "bad-attributes");
}

TEST(more_than_16_gpus_are_refused)
{
    NvSciRmGpuId gpus[NV_SCI_BUF_MAX_GPUS] = {0};
    NvSciBufAttrList full = raw_list(64);

    for (size_t i = 0; i < NV_SCI_BUF_MAX_GPUS; i++)
        gpus[i].bytes[0] = (uint8_t)(i + 2);
    assert_ok(NvSciBufAttrListSetAttrs(
        full, &(NvSciBufAttrKeyValuePair){GENERAL(GpuId), gpus, sizeof(gpus)}, 1));
    merge(full, gpu_list(two));
    assert_refused(reconcile(full, gpu_list(one)), CONFLICT, "limit");
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        MODULE_TEST(gpu_caches_unless_a_list_forbids_it),
        MODULE_TEST(caching_gpu_needs_coherency_once_it_shares_the_buffer),
        MODULE_TEST(compression_is_for_one_gpu_that_has_the_buffer_to_itself),
        MODULE_TEST(video_memory_is_that_of_one_discrete_gpu),
        MODULE_TEST(cpu_needs_coherency_with_caching_access_and_an_isochronous_engine),
        MODULE_TEST(peers_are_united_and_checked),
        MODULE_TEST(more_than_16_gpus_are_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
