# shellcheck shell=bash disable=SC2154
# The images that stand in for Docker Hub's. They have Docker Hub's names under the loopback
# registry, which therefore also serves as a --registry-mirror.

micromamba_image=mambaorg/micromamba:2.3.3

# A free port, chosen once: it is part of every image's name.
registry_port() {
    [ -s "$rig/port" ] || python3 "$root/scripts/rig.d/registry.py" port >"$rig/port"
    cat "$rig/port"
}

have_image() { docker image inspect "$1" >/dev/null 2>&1; }

# bootstrap VERSION SUITE
bootstrap() {
    local image=$registry/library/debian:$1 suite=$2 mirror
    have_image "$image" && return
    say "making $image"
    mirror=$(debian_mirror)
    mmdebstrap --quiet --variant=apt --aptopt='Acquire::Check-Valid-Until "false"' \
        "$suite" "$rig/$suite.tar" "deb $mirror $suite main non-free"
    docker import --change 'CMD ["bash"]' \
        --change 'ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin' \
        "$rig/$suite.tar" "$image" >/dev/null
    rm "$rig/$suite.tar"
}

debian_11() { bootstrap 11 bullseye; }
debian_12() { bootstrap 12 bookworm; }

make_images() {
    side_by_side debian_11 debian_12
    have_image "$registry/library/registry:2" ||
        printf 'FROM %s\nCOPY docker-registry /usr/bin/\n' "$registry/library/debian:12" |
        docker buildx build -qf- -t "$registry/library/registry:2" "$rig/registry/usr/bin" >/dev/null
    have_image "$registry/$micromamba_image" ||
        tar -ch -C "$(dirname "$(command -v micromamba)")" --transform 's,^,bin/,' micromamba |
        docker import - "$registry/$micromamba_image" >/dev/null
}

push_images() {
    printf '%s\0' "$registry"/{library/debian:12,library/debian:11,"$micromamba_image"} |
        xargs -0 -n1 -P0 docker push -q >/dev/null
}
