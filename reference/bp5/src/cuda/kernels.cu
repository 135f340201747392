// The kernels behind device buffers. The library embeds kernels.ptx, which `ci/gpu.sh ptx` compiles
// from this file. They move and compare plain words, so no type needs a kernel of its own.

typedef unsigned long long u64;

struct Axis {
    u64 extent;
    long long stride;  // in bytes
};

// The words of a view. Its axes go from the innermost outward.
struct Cells {
    char *address;
    unsigned width;
    unsigned rank;
    Axis axes[64];
};

#define FOR_EACH(i, count) \
    for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)

static __device__ char *locate(const Cells &cells, u64 word) {
    char *address = cells.address;
#pragma unroll 1
    for (unsigned axis = 0; axis < cells.rank; axis++) {
        address += (long long)(word % cells.axes[axis].extent) * cells.axes[axis].stride;
        word /= cells.axes[axis].extent;
    }
    return address;
}

static __device__ u64 load(const char *address, unsigned width) {
    switch (width) {
        case 1: return *(const unsigned char *)address;
        case 2: return *(const unsigned short *)address;
        case 4: return *(const unsigned *)address;
        default: return *(const u64 *)address;
    }
}

static __device__ void store(char *address, unsigned width, u64 word) {
    switch (width) {
        case 1: *(unsigned char *)address = word; break;
        case 2: *(unsigned short *)address = word; break;
        case 4: *(unsigned *)address = word; break;
        default: *(u64 *)address = word;
    }
}

// Packs `count` words of a view, from word number `first` on.
extern "C" __global__ void gather(const Cells cells, u64 first, unsigned count, char *packed) {
    FOR_EACH(i, count) {
        store(packed + i * cells.width, cells.width, load(locate(cells, first + i), cells.width));
    }
}

// The reverse of gather.
extern "C" __global__ void scatter(const Cells cells, u64 first, unsigned count, char *packed) {
    FOR_EACH(i, count) {
        store(locate(cells, first + i), cells.width, load(packed + i * cells.width, cells.width));
    }
}

// Maps the bits of a number to a key that sorts as the number does, with -0 before +0.
struct Ordering {
    u64 sign;              // the sign bit, or 0
    u64 flip_if_negative;  // the other bits of a float, or 0
    u64 infinity;          // any greater magnitude is NaN
};

// Raises found[0] to the greatest key, and found[1] to the complement of the least. Both start at 0.
extern "C" __global__ void extremes(
    const char *packed, unsigned width, unsigned count, const Ordering ordering, u64 *found
) {
    u64 greatest = 0, least = ~0ull;
    FOR_EACH(i, count) {
        u64 bits = load(packed + i * width, width);
        if ((bits & ~ordering.sign) > ordering.infinity) continue;
        u64 key = bits ^ ordering.sign ^ (bits & ordering.sign ? ordering.flip_if_negative : 0);
        greatest = max(greatest, key);
        least = min(least, key);
    }
    for (int distance = 16; distance > 0; distance /= 2) {
        greatest = max(greatest, __shfl_down_sync(~0u, greatest, distance));
        least = min(least, __shfl_down_sync(~0u, least, distance));
    }
    if (threadIdx.x % 32 == 0) {
        atomicMax(&found[0], greatest);
        atomicMax(&found[1], ~least);
    }
}
