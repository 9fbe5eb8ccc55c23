// Three stages of a detector, each as a kernel and as a plain loop. Prints a line for each: its
// name, the two CPU times, their unit, and the limit on their ratio. Fails if their results differ.
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define BOTH static __host__ __device__ __forceinline__
#define THREAD (int)(blockIdx.x * blockDim.x + threadIdx.x)
enum {
    SW = 1920,
    SH = 1080,
    SIDE = 672,
    PIXELS = SIDE * SIDE,
    ANCHORS = 27783,
    FIELDS = 85,
    MOST = 2048,
    VALUES = 1 << 20
};
struct Box {
    float left, top, right, bottom, score;
    int label, kept;
};

BOTH void
letterbox_at(const uint8_t *from, float *to, int p)
{
    float x = SW / (float)SIDE * (p % SIDE) + .45f, y = SW / (float)SIDE * (p / SIDE) - 420.2f,
          c[3] = {114, 114, 114};
    if (x >= 0 && x < SW - 1 && y >= 0 && y < SH - 1) {
        int x0 = x, y0 = y;
        float lx = x - x0, ly = y - y0, hx = 1 - lx, hy = 1 - ly;
        const uint8_t *a = from + (y0 * SW + x0) * 3, *b = a + SW * 3;
        for (int i = 0; i < 3; i++)
            c[i] = hy * hx * a[i] + hy * lx * a[i + 3] + ly * hx * b[i] + ly * lx * b[i + 3];
    }
    for (int i = 0; i < 3; i++)
        to[i * PIXELS + p] = c[2 - i] / 255.f;
}

__global__ void
letterbox(const uint8_t *from, float *to)
{
    if (THREAD < PIXELS)
        letterbox_at(from, to, THREAD);
}

BOTH float
sigmoid(float x)
{
    return 1.f / (1.f + expf(-x));
}

BOTH bool
decode_at(const float *q, int p, Box *box)
{
    if (q[4] < -1)
        return false;
    int label = 0;
    float best = q[5];
    for (int i = 1; i < FIELDS - 5; i++)
        if (q[5 + i] > best)
            best = q[5 + i], label = i;
    float x = sigmoid(q[0]) * SIDE, y = sigmoid(q[1]) * SIDE, w = sigmoid(q[2]) * 100,
          h = sigmoid(q[3]) * 100;
    *box = {x - w,    y - h,     x + w, y + h,
            (float)p, label % 4, 1}; /* distinct scores, so that order does not matter */
    return true;
}

BOTH float
larger(float a, float b)
{
    return a > b ? a : b;
}

BOTH float
smaller(float a, float b)
{
    return a < b ? a : b;
}

BOTH void
suppress_at(Box *boxes, int count, int p)
{
    Box *c = boxes + p;
    for (const Box *t = boxes; t < boxes + count; t++) {
        if (t->label != c->label || t->score <= c->score)
            continue;
        float common = larger(smaller(c->right, t->right) - larger(c->left, t->left), 0) *
                       larger(smaller(c->bottom, t->bottom) - larger(c->top, t->top), 0);
        if (common / ((c->right - c->left) * (c->bottom - c->top) +
                      (t->right - t->left) * (t->bottom - t->top) - common) >=
            .45f) {
            c->kept = 0;
            return;
        }
    }
}

__global__ void
decode(const float *head, Box *boxes, int *count)
{
    Box box;
    if (THREAD < ANCHORS && decode_at(head + THREAD * FIELDS, THREAD, &box))
        boxes[atomicAdd(count, 1)] = box;
}

__global__ void
suppress(Box *boxes, const int *count)
{
    if (THREAD < *count)
        suppress_at(boxes, *count, THREAD);
}

__global__ void
reduce(const float *in, float *out)
{
    __shared__ float part[256];
    int t = threadIdx.x;
    float v = part[t] = in[blockIdx.x * 512 + t] + in[blockIdx.x * 512 + t + 256];
    __syncthreads();
    for (int k = 128; k >= 32; k >>= 1) {
        if (t < k)
            part[t] = v += part[t + k];
        __syncthreads();
    }
    if (t < 32) {
        for (int k = 16; k; k >>= 1)
            v += __shfl_down_sync(~0u, v, k);
        if (!t)
            out[blockIdx.x] = v;
    }
}

template <class T>
static T *
managed(size_t count)
{
    T *p;
    if (cudaMallocManaged(&p, count * sizeof(T)))
        exit(1);
    return p;
}

struct Times {
    double kernel, loop;
};

template <class F>
static double
time_of(F work)
{
    clock_t start = clock();
    work();
    return clock() - start;
}

// Other guests of a host slow the two sides unequally, for up to seconds at a time. So they take
// turns for several seconds, and each is judged by its best.
template <class K, class L>
static Times
best_times(K kernel, L loop)
{
    Times best = {1e9, 1e9};
    for (clock_t start = clock(); clock() - start < 8 * CLOCKS_PER_SEC;) {
        best.kernel = fmin(best.kernel, time_of(kernel));
        best.loop = fmin(best.loop, time_of(loop));
    }
    return best;
}

static void
finish()
{
    if (cudaGetLastError() || cudaDeviceSynchronize())
        exit(1);
}

static float
uniform()
{
    return rand() / (float)RAND_MAX;
}

static void
report(const char *name, bool right, Times times, double limit)
{
    if (!right) {
        fprintf(stderr, "%s: the kernel and the loop differ\n", name);
        exit(1);
    }
    printf("%s\t%.2f\t%.2f\tms\t%.0f\n", name, 1e3 * times.kernel / CLOCKS_PER_SEC,
           1e3 * times.loop / CLOCKS_PER_SEC, limit);
}

int
main()
{
    auto image = managed<uint8_t>(SW * SH * 3);
    auto planes = managed<float>(3 * PIXELS), wanted = new float[3 * PIXELS];
    for (int i = 0; i < SW * SH * 3; i++)
        image[i] = rand();
    Times times = best_times(
        [&] {
            letterbox<<<PIXELS / 256, 256>>>(image, planes);
            finish();
        },
        [&] {
            for (int p = 0; p < PIXELS; p++)
                letterbox_at(image, wanted, p);
        });
    bool right = true;
    for (int i = 0; i < 3 * PIXELS; i++)
        right &= fabsf(planes[i] - wanted[i]) < 1e-3f;
    report("a kernel against a plain loop: letterbox", right, times, 3);

    auto head = managed<float>(ANCHORS * FIELDS);
    auto boxes = managed<Box>(MOST), mine = new Box[MOST];
    auto count = managed<int>(1);
    int found, balance = 0;
    for (int i = 0; i < ANCHORS * FIELDS; i++)
        head[i] = i % FIELDS != 4 ? uniform() * 6 - 3 : uniform() < .035f ? 1 : -5;
    times = best_times(
        [&] {
            *count = 0;
            decode<<<ANCHORS / 256 + 1, 256>>>(head, boxes, count);
            suppress<<<MOST / 256, 256>>>(boxes, count);
            finish();
        },
        [&] {
            found = 0;
            for (int p = 0; p < ANCHORS; p++)
                found += decode_at(head + p * FIELDS, p, mine + found);
            for (int p = 0; p < found; p++)
                suppress_at(mine, found, p);
        });
    for (int p = 0; p < found; p++)
        balance += boxes[p].kept * boxes[p].score - mine[p].kept * mine[p].score;
    report("a kernel against a plain loop: decoding with suppression", *count == found && !balance,
           times, 8);

    auto values = managed<float>(VALUES), sums = managed<float>(VALUES / 512);
    for (int i = 0; i < VALUES; i++)
        values[i] = rand() % 100;
    times = best_times(
        [&] {
            reduce<<<VALUES / 512, 256>>>(values, sums);
            finish();
        },
        [&] {
            for (int b = 0; b < VALUES / 512; b++) {
                float v = 0;
                for (int i = 0; i < 512; i++)
                    v += values[b * 512 + i];
                wanted[b] = v;
            }
        });
    right = true;
    for (int b = 0; b < VALUES / 512; b++)
        right &= sums[b] == wanted[b];
    report("a kernel against a plain loop: shared-memory reduction", right, times, 10);
}
