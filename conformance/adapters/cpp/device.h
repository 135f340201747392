// Memory on a CUDA device, where the build of ADIOS2 can use it.
#pragma once

#include "wire.h"

#include <adios2.h>

#include <memory>

#ifdef ADIOS2_HAVE_CUDA
#include <cuda_runtime_api.h>

inline bool has_device() {
    int devices = 0;
    return cudaGetDeviceCount(&devices) == cudaSuccess && devices > 0;
}

inline void check(cudaError_t status) {
    if (status != cudaSuccess)
        throw Broken{cudaGetErrorString(status)};
}

inline std::shared_ptr<void> allocate_on_device(size_t size) {
    void *memory = nullptr;
    check(cudaMalloc(&memory, size));
    return {memory, cudaFree};
}

inline void copy_across(void *to, const void *from, size_t size) {
    check(cudaMemcpy(to, from, size, cudaMemcpyDefault));
}
#else
inline bool has_device() { return false; }
inline std::shared_ptr<void> allocate_on_device(size_t) { throw Broken{"this build has no CUDA"}; }
inline void copy_across(void *, const void *, size_t) {}
#endif
