"""A client of SPDK's RPC socket that starts in a fraction of the time that rpc.py takes.

SOCKET METHOD [PARAMETERS]    print one result
--reactors PERIOD SOCKET...   print each process's reactors as a line, until stopped
--settings SOCKET CALLS       print the reactors' mode, and the values in effect of these calls
--paths SOCKET FILE ADDRESS...  keep the I/Os of an initiator's paths in FILE, until stopped
"""

import contextlib
import json
import os
import socket
import sys
import time
from typing import Any


def call(path: str, method: str, parameters: str = "") -> Any:
    request = {"jsonrpc": "2.0", "id": 1, "method": method}
    if parameters:
        request["params"] = json.loads(parameters)
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(60)
        connection.connect(path)
        connection.sendall(json.dumps(request).encode())
        return json.loads(connection.makefile().readline())["result"]


def sample_reactors(period_s: float, *paths: str) -> None:
    while True:
        for process, path in enumerate(paths):
            result = call(path, "framework_get_reactors")
            sample = {"time_s": time.time(), "process": process, "result": result}
            print(json.dumps(sample), flush=True)
        time.sleep(period_s)


def print_settings(path: str, calls: str) -> None:
    scheduler = call(path, "framework_get_scheduler").get("scheduler_name", "static")
    asleep = all(each["in_interrupt"] for each in call(path, "framework_get_reactors")["reactors"])
    print("reactors", "interrupt" if asleep else scheduler.replace("static", "poll"))
    made = []
    for each in call(path, "framework_get_subsystems") if json.loads(calls) else ():
        config = call(path, "framework_get_config", json.dumps({"name": each["subsystem"]}))
        made += [entry for entry in config or () if isinstance(entry, dict)]
    for method, asked in json.loads(calls).items():
        found = [entry.get("params", {}) for entry in made if entry["method"] == method]
        # Of several such calls, ours is the one about the same socket type, device or operation.
        names = {"impl_name", "name", "opname"} & set(asked) if len(found) > 1 else ()
        for params in (each for each in found if all(each.get(n) == asked[n] for n in names)):
            for name in set(asked) & set(params):
                print(f"rpc_{method}_{name}", json.dumps(params[name]).strip('"'))


def sample_paths(path: str, file: str, *addresses: str) -> None:
    """The counts go with the load's threads, so the fullest sample is kept."""
    most = 0
    while True:
        time.sleep(0.5)
        with contextlib.suppress(OSError, KeyError, ValueError):
            bdevs, ios = call(path, "bdev_get_bdevs"), dict.fromkeys(addresses, 0)
            for bdev in bdevs:
                name = json.dumps({"name": bdev["name"]})
                for each in call(path, "bdev_nvme_get_path_iostat", name)["stats"]:
                    kinds = ("num_read_ops", "num_write_ops", "num_unmap_ops")
                    ios[each["trid"]["traddr"]] += sum(each["stat"][kind] for kind in kinds)
            if sum(ios.values()) > most:
                most, own = sum(ios.values()), bdevs[0]["driver_specific"]
                policy = own.get("selector", own["mp_policy"].replace("active_passive", "numa"))
                with open(f"{file}.new", "w") as new:
                    print(len(own["nvme"]), policy.replace("_", "-"), *ios.values(), file=new)
                os.replace(f"{file}.new", file)


if sys.argv[1] == "--reactors":
    sample_reactors(float(sys.argv[2]), *sys.argv[3:])
elif sys.argv[1] == "--settings":
    print_settings(*sys.argv[2:])
elif sys.argv[1] == "--paths":
    sample_paths(*sys.argv[2:])
else:
    print(json.dumps(call(*sys.argv[1:])))
