// The part of the CUDA driver API that the loads use, found at run time so that building needs no toolkit.
#include <dlfcn.h>
#include <stddef.h>

// With NVIDIA's cuda.h included first, the compiler checks each signature below against it.
#ifdef CUDA_VERSION
#define CHECK(name, parameters) _Static_assert(__builtin_types_compatible_p(__typeof__(name), CUresult parameters), #name);
#else
#define CHECK(name, parameters)
typedef int CUresult;
typedef int CUdevice;
typedef unsigned long long CUdeviceptr;
typedef struct CUctx_st *CUcontext;
typedef struct CUmod_st *CUmodule;
typedef struct CUfunc_st *CUfunction;
typedef struct CUstream_st *CUstream;
#endif

#define ENTRY_POINTS(X)                                                                                       \
    X(cuInit, (unsigned))                                                                                     \
    X(cuGetErrorName, (CUresult, const char **))                                                              \
    X(cuDeviceGet, (CUdevice *, int))                                                                         \
    X(cuDevicePrimaryCtxRetain, (CUcontext *, CUdevice))                                                      \
    X(cuCtxSetCurrent, (CUcontext))                                                                           \
    X(cuCtxSynchronize, (void))                                                                               \
    X(cuModuleLoadData, (CUmodule *, const void *))                                                           \
    X(cuModuleGetFunction, (CUfunction *, CUmodule, const char *))                                            \
    X(cuMemAlloc_v2, (CUdeviceptr *, size_t))                                                                 \
    X(cuMemAllocHost_v2, (void **, size_t))                                                                   \
    X(cuMemsetD32_v2, (CUdeviceptr, unsigned, size_t))                                                        \
    X(cuMemcpyHtoD_v2, (CUdeviceptr, const void *, size_t))                                                   \
    X(cuMemcpyDtoH_v2, (void *, CUdeviceptr, size_t))                                                         \
    X(cuLaunchKernel, (CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, CUstream, \
                       void **, void **))

ENTRY_POINTS(CHECK)

static struct {
#define DECLARE(name, parameters) CUresult(*name) parameters;
    ENTRY_POINTS(DECLARE)
} api;

static CUfunction spin_kernel, multiply_kernel;

// The entry point that was called last, for error messages.
static const char *last_call;

#define CALL(name, ...)                          \
    do {                                         \
        last_call = #name;                       \
        CUresult result = api.name(__VA_ARGS__); \
        if (result) return result;               \
    } while (0)

static const char *failed_call(void) { return last_call; }

static const char *error_name(CUresult result) {
    const char *name;
    return api.cuGetErrorName(result, &name) ? "unknown error" : name;
}

// Returns NULL, or the loader's complaint.
static const char *load_library(void) {
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    if (!library) return dlerror();
#define RESOLVE(name, parameters) if (!(api.name = dlsym(library, #name))) return dlerror();
    ENTRY_POINTS(RESOLVE)
    return NULL;
}

static CUresult open_device(const char *ptx) {
    CUdevice device;
    CUcontext context;
    CUmodule module;
    CALL(cuInit, 0);
    CALL(cuDeviceGet, &device, 0);
    CALL(cuDevicePrimaryCtxRetain, &context, device);
    CALL(cuCtxSetCurrent, context);
    CALL(cuModuleLoadData, &module, ptx);
    CALL(cuModuleGetFunction, &spin_kernel, module, "spin");
    CALL(cuModuleGetFunction, &multiply_kernel, module, "multiply");
    return 0;
}

static CUresult allocate_filled(CUdeviceptr *memory, size_t size, unsigned word) {
    CALL(cuMemAlloc_v2, memory, size);
    CALL(cuMemsetD32_v2, *memory, word, size / sizeof word);
    CALL(cuCtxSynchronize);
    return 0;
}

static CUresult allocate_pinned(void **memory, size_t size) {
    CALL(cuMemAllocHost_v2, memory, size);
    return 0;
}

static CUresult copy_in(CUdeviceptr to, const void *from, size_t size) {
    CALL(cuMemcpyHtoD_v2, to, from, size);
    return 0;
}

static CUresult read_float(float *to, CUdeviceptr from) {
    CALL(cuMemcpyDtoH_v2, to, from, sizeof *to);
    return 0;
}

static CUresult run_spin(unsigned long long nanoseconds) {
    void *arguments[] = {&nanoseconds};
    CALL(cuLaunchKernel, spin_kernel, 1, 1, 1, 32, 1, 1, 0, NULL, arguments, NULL);
    CALL(cuCtxSynchronize);
    return 0;
}

// side must be a multiple of BLOCK.
static CUresult run_multiply(CUdeviceptr a, CUdeviceptr b, CUdeviceptr product, unsigned side, int times) {
    enum { BLOCK = 16 };
    void *arguments[] = {&a, &b, &product, &side};
    for (int i = 0; i < times; i++)
        CALL(cuLaunchKernel, multiply_kernel, side / BLOCK, side / BLOCK, 1, BLOCK, BLOCK, 1, 0, NULL, arguments, NULL);
    CALL(cuCtxSynchronize);
    return 0;
}
