"""Prints, as JSON, the run that the offline client left in a folder."""

import json
import struct
import sys
from pathlib import Path

from wandb.proto.wandb_internal_pb2 import Record

(path,) = Path(sys.argv[1]).glob("wandb/offline-run-*/*.wandb")
data, at, pending = path.read_bytes(), 7, b""
found = {"rows": []}
# The file is LevelDB's log: blocks of 32 KiB, with a checksum, a length and a kind before each piece of a record.
while at + 7 <= len(data):
    if -at % 32768 < 7:
        at += -at % 32768
    _, length, kind = struct.unpack_from("<IHB", data, at)
    pending, at = pending + data[at + 7 : at + 7 + length], at + 7 + length
    if kind not in (1, 4):
        continue
    record, pending = Record.FromString(pending), b""
    if record.HasField("run"):
        config = {item.key: json.loads(item.value_json) for item in record.run.config.update}
        found |= {"project": record.run.project, "name": record.run.display_name, "id": record.run.run_id, "seed": config["seed"]}
    if record.metric.glob_name == "*":
        found["axis"] = record.metric.step_metric
    if record.HasField("history"):
        row = {item.key or ".".join(item.nested_key): json.loads(item.value_json) for item in record.history.item}
        found["rows"].append({key: value for key, value in row.items() if key not in ("_runtime", "_timestamp")})
print(json.dumps(found))
