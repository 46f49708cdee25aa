# Debian's nvcc, unpacked: installing its package would drag in a driver.
ARG OS
FROM $OS
ARG GCC
RUN apt-get update -qq && apt-get install -qq --no-install-recommends g++-$GCC xz-utils >/dev/null && \
    cd /tmp && apt-get download -qq nvidia-cuda-toolkit nvidia-cuda-dev && \
    dpkg -x nvidia-cuda-toolkit_*.deb / && \
    dpkg --fsys-tarfile nvidia-cuda-dev_*.deb | tar -x -C / --occurrence ./usr/include && \
    rm *.deb && ln -s gcc-$GCC /usr/bin/gcc && ln -s g++-$GCC /usr/bin/g++
