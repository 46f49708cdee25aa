"""Stand-ins for the driver's own tool."""

import os

OLD_DRIVER_SAYS = 'Field "compute_cap" is not a valid field to query.'


def smi_script(driver, *cards):
    """Each card is a compute capability and a name. Like the real one, it answers any query."""

    def answer(*columns):
        rows = ({"driver": driver, "cap": cap, "name": name} for cap, name in cards)
        return "; ".join(f"echo '{', '.join(row[key] for key in columns)}'" for row in rows)

    is_old = int(driver.split(".")[0]) <= 470
    with_arch = f"echo '{OLD_DRIVER_SAYS}'; exit 2" if is_old else answer("driver", "cap", "name")
    return f"""case $1 in
        --query-gpu=driver_version,compute_cap,name) {with_arch};;
        --query-gpu=driver_version,name) {answer("driver", "name")};;
        *) exit 2;;
    esac"""


def install_tool(folder, monkeypatch, name, script):
    folder.mkdir(exist_ok=True)
    (folder / name).write_text(f"#!/bin/sh\n{script}\n")
    (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
