# conda-forge's nvcc, with no libraries.
ARG OS MICROMAMBA
FROM $MICROMAMBA AS micromamba
FROM $OS
RUN apt-get update -qq && apt-get install -qq --no-install-recommends g++ >/dev/null
ARG CUDA
RUN --mount=type=bind,from=micromamba,source=/bin/micromamba,target=/usr/bin/micromamba \
    --mount=type=secret,id=ca-bundle \
    micromamba create -qy -p /opt/cuda --ssl-verify /run/secrets/ca-bundle --override-channels \
        -c conda-forge cuda-version=$CUDA cuda-nvcc-impl cuda-cuobjdump && \
    micromamba clean -qay
ENV PATH=/opt/cuda/bin:$PATH
