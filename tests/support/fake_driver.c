/* A stand-in for the driver's library, with one sm_86 card. cuda.h holds it to the real calls. */
#include <cuda.h>
#include <string.h>

CUresult cuInit(unsigned flags) { return CUDA_SUCCESS; }
CUresult cuDeviceGetCount(int *count) { *count = 1; return CUDA_SUCCESS; }
CUresult cuDeviceGet(CUdevice *device, int index) { *device = index; return CUDA_SUCCESS; }

CUresult cuDeviceGetName(char *name, int size, CUdevice device) {
    strncpy(name, "Fake GPU", size);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
    if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) *value = 8;
    else if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR) *value = 6;
    else return CUDA_ERROR_INVALID_VALUE;
    return CUDA_SUCCESS;
}
