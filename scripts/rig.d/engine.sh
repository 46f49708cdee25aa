# shellcheck shell=bash disable=SC2154
# Starting and stopping the rig's engine. It has no bridge and leaves the firewall alone, so
# containers have either the host's network or none.

# Prints the engine's process id. A recorded id counts only while that process is still our engine.
engine_pid() {
    local pid
    pid=$(cat "$run/docker.pid" 2>/dev/null) &&
        grep -qzxF -- "--exec-root=$run/exec" "/proc/$pid/cmdline" 2>/dev/null &&
        echo "$pid"
}

start_engine() {
    engine_pid >/dev/null && return
    say "starting the engine"
    mkdir -p "$run"
    rm -f "$run/docker.pid"
    echo '{}' >"$rig/daemon.json"
    # The runtime named nvidia is plain runc: listed, with no GPU behind it, as on a broken host.
    setsid dockerd --config-file="$rig/daemon.json" --host="$DOCKER_HOST" \
        --data-root="$rig/data" --exec-root="$run/exec" --pidfile="$run/docker.pid" \
        --containerd-namespace="${run##*/}" --containerd-plugins-namespace="${run##*/}-plugins" \
        --bridge=none --iptables=false --ip-forward=false --ip-masq=false \
        --add-runtime "nvidia=$rig/bin/runc" </dev/null >"$rig/dockerd.log" 2>&1 9>&- &
    for _ in $(seq 120); do
        docker info >/dev/null 2>&1 && return
        sleep 0.5
    done
    tail -n 20 "$rig/dockerd.log" >&2
    die "the engine did not start; its log is .rig/dockerd.log"
}

stop_engine() {
    local pid mount
    if pid=$(engine_pid); then
        say "stopping the engine, and with it the registry"
        kill "$pid"
        timeout 90 tail --pid="$pid" -s 0.2 -f /dev/null || die "the engine (process $pid) did not stop"
    fi
    # A stopped engine leaves these mounted.
    for mount in "$run/exec/netns/default" "$rig/data"; do
        if mountpoint -q "$mount"; then umount --recursive "$mount"; fi
    done
    rm -rf "$run" "$rig/env"
}
