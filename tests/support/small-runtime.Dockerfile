# The libraries that the probes and a darknet without cuDNN load, on a plain OS.
ARG FULL OS
FROM $FULL AS full
FROM $OS
RUN --mount=from=full,source=/usr/local/cuda-12.8/targets/x86_64-linux/lib,target=/full \
    cp -P /full/libcudart.so.* /full/libcublas*.so.* /full/libcurand.so.* /usr/lib/ && ldconfig
RUN apt-get update -qq && apt-get install -qq --no-install-recommends ca-certificates >/dev/null
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib
