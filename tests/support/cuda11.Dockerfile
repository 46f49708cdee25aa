# Runtime and devel images of CUDA 11.8 with cuDNN 8, which no single source here has: the libraries
# are conda-forge's, and the compiler is Debian's. The context is templates/.
ARG OS NVCC MICROMAMBA STAGE
FROM $MICROMAMBA AS micromamba

FROM $OS AS runtime
RUN --mount=type=bind,source=tools,target=/tools --mount=type=secret,id=ca-bundle \
    --mount=type=bind,from=micromamba,source=/bin/micromamba,target=/usr/bin/micromamba \
    --mount=type=cache,id=imgbuild-conda,target=/var/cache/imgbuild,sharing=locked \
    /tools/conda-cuda runtime 11.8 cudatoolkit=11.8 cudnn=8.9.7
RUN apt-get update -qq && apt-get install -qq --no-install-recommends ca-certificates >/dev/null

FROM $NVCC AS devel
RUN --mount=type=bind,source=tools,target=/tools --mount=type=secret,id=ca-bundle \
    --mount=type=bind,from=micromamba,source=/bin/micromamba,target=/usr/bin/micromamba \
    --mount=type=cache,id=imgbuild-conda,target=/var/cache/imgbuild,sharing=locked \
    /tools/conda-cuda devel 11.8 cudatoolkit=11.8 cudnn=8.9.7
RUN apt-get install -qq --no-install-recommends libcu++-dev libcub-dev libthrust-dev make >/dev/null
# The names that a linker looks for. nvcc always links the device runtime, which nothing here calls.
# GCC 11 stays in front, whatever a later package does to /usr/bin.
RUN for library in $(ldconfig -p | awk '$1 ~ /^lib(cudart|cublas|curand|cudnn)\.so\./ { print $NF }'); do \
        name=${library##*/} && ln -sf $library /usr/lib/x86_64-linux-gnu/${name%.so.*}.so; \
    done && \
    ar rc /usr/lib/x86_64-linux-gnu/libcudadevrt.a && \
    ln -s /usr/bin/nvcc /usr/local/cuda/bin/ && \
    ln -s /usr/bin/gcc-11 /usr/local/bin/gcc && ln -s /usr/bin/g++-11 /usr/local/bin/g++

FROM $STAGE
