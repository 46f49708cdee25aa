/* Calls the three functions that cuDNN 8 removed. The _v7 rankings and workspace sizes need a GPU,
 * so they are stood in for: algorithm 3 is first but fails, then come 2, 1 and 0, each needing a
 * hundred bytes times its number. */
#include <cudnn.h>
#include <stdio.h>

#define EXERCISE(Name, Pass, PASS, A, B, C)                                                        \
    cudnnStatus_t cudnnGetConvolution##Name##Algorithm_v7(                                         \
        cudnnHandle_t h, A a, B b, cudnnConvolutionDescriptor_t d, C c, int room, int *count,      \
        cudnnConvolution##Pass##AlgoPerf_t *ranked) {                                              \
        for (*count = 0; *count < 4 && *count < room; ++*count) {                                  \
            ranked[*count].algo = (cudnnConvolution##Pass##Algo_t)(3 - *count);                    \
            ranked[*count].status = *count ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_NOT_SUPPORTED;    \
        }                                                                                          \
        return CUDNN_STATUS_SUCCESS;                                                               \
    }                                                                                              \
    cudnnStatus_t cudnnGetConvolution##Name##WorkspaceSize(                                        \
        cudnnHandle_t h, A a, B b, cudnnConvolutionDescriptor_t d, C c,                            \
        cudnnConvolution##Pass##Algo_t algorithm, size_t *bytes) {                                 \
        *bytes = 100 * algorithm;                                                                  \
        return CUDNN_STATUS_SUCCESS;                                                               \
    }                                                                                              \
    static int pick##Name(cudnnConvolution##Pass##Preference_t preference, size_t limit) {         \
        cudnnConvolution##Pass##Algo_t picked;                                                     \
        return cudnnGetConvolution##Name##Algorithm(0, 0, 0, 0, 0, preference, limit, &picked)     \
            ? -1 : (int)picked;                                                                    \
    }                                                                                              \
    static void print##Name(void) {                                                                \
        printf("%d %d %d\n", pick##Name(CUDNN_CONVOLUTION_##PASS##_PREFER_FASTEST, 0),             \
               pick##Name(CUDNN_CONVOLUTION_##PASS##_SPECIFY_WORKSPACE_LIMIT, 100),                \
               pick##Name(CUDNN_CONVOLUTION_##PASS##_NO_WORKSPACE, 1000));                         \
    }

#define T cudnnTensorDescriptor_t
#define F cudnnFilterDescriptor_t
EXERCISE(Forward, Fwd, FWD, T, F, T)
EXERCISE(BackwardData, BwdData, BWD_DATA, F, T, T)
EXERCISE(BackwardFilter, BwdFilter, BWD_FILTER, T, T, F)

int main(void) {
    printForward();
    printBackwardData();
    printBackwardFilter();
    return 0;
}
