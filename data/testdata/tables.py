"""Writes one log into a folder as CSV, and as Parquet in the ways that pandas and pyarrow have."""

import os
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

os.chdir(sys.argv[1])
ROWS = 3000
rng = np.random.default_rng(0)
row = np.arange(ROWS)
log = pd.DataFrame({
    "when": pd.Timestamp("2026-03-28") + pd.to_timedelta(5 * row + 60 * (row >= 700), unit="min"),
    "batch": np.array(["first", "second", "third"])[row // 1000],
    "obs_0": np.where(row == 1500, np.nan, rng.integers(-400, 400, ROWS) / 4),
    "obs_1": rng.integers(0, 200, ROWS),
    "obs_2": rng.random(ROWS) < 0.5,
    "action": rng.integers(0, 900, ROWS),
    "cost": rng.integers(-100, 9000, ROWS) / 100,
    "done": row == 999,
    "remark": "fine",
})
log.to_csv("log.csv", index=False)

for codec in ("snappy", "gzip", "zstd", "lz4", "brotli", "none"):
    pq.write_table(pa.Table.from_pandas(log), f"same_{codec}.parquet", compression=codec, row_group_size=700, data_page_size=512)
log.to_parquet("same_pages_v2.parquet", data_page_version="2.0", use_dictionary=False)
log.to_parquet("same_spark.parquet", use_deprecated_int96_timestamps=True)
log.set_index("when").to_parquet("same_index.parquet")
log.sample(frac=1, random_state=0).sort_values("batch", kind="stable").to_parquet("same_shuffled.parquet")
log.convert_dtypes().assign(done=log["done"].astype("boolean").where(log["done"])).to_parquet("same_nullable.parquet")
log.astype({"batch": "category", "obs_0": "float16", "obs_1": "uint8", "action": "float32"}).to_parquet("same_narrow.parquet")
log.assign(when=log["when"].astype(str), obs_2=log["obs_2"].astype(str), cost=log["cost"].astype(str)).to_parquet("same_text.parquet")
log.assign(batch=2**62 + row // 1000, cost=log["cost"].map(lambda x: Decimal(f"{x:.2f}"))).to_parquet("same_exact.parquet")
for unit in ("s", "ms", "ns"):
    zoned = log["when"].dt.tz_localize("UTC").dt.tz_convert("Etc/GMT-2").astype(f"datetime64[{unit}, Etc/GMT-2]")
    log.assign(when=zoned).to_parquet(f"same_in_{unit}.parquet")

names = ["obs_0", "obs_1", "obs_2"]
rest, values = pa.Table.from_pandas(log.drop(columns=names)), log[names].to_numpy("float64")
lists = [None if i == 1500 else list(v) for i, v in enumerate(values)]
for name, column in {
    "list": pa.array(lists),
    "fixed": pa.FixedSizeListArray.from_arrays(values.ravel().astype("f4"), 3),
    "nested": pa.array([v and [[x] for x in v] for v in lists]),
    "struct": pa.array([v and dict(zip("abc", v, strict=True)) for v in lists]),
}.items():
    pq.write_table(rest.append_column("obs", column), f"same_{name}.parquet", row_group_size=700, data_page_size=512)
pq.write_table(rest.append_column("obs", pa.array([*lists[:-1], [1.0, 2.0]])), "ragged.parquet")
log[:0].to_parquet("empty.parquet")
