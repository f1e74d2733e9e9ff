"""A client of SPDK's RPC socket that starts in a fraction of the time that rpc.py takes.

SOCKET METHOD [PARAMETERS]    print one result
--reactors PERIOD SOCKET...   print each process's reactors as a line, until stopped
"""

import json
import socket
import sys
import time


def call(path: str, method: str, parameters: str = "") -> object:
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


if sys.argv[1] == "--reactors":
    sample_reactors(float(sys.argv[2]), *sys.argv[3:])
else:
    print(json.dumps(call(*sys.argv[1:])))
