"""Prints what Minari knows of each dataset in the namespace "lab" below a folder."""

import json
import os
import sys

import minari

os.environ["MINARI_DATASETS_PATH"] = sys.argv[1]
listing = {}
for name, metadata in minari.list_local_datasets(prefix="lab").items():
    assert metadata["dataset_size"] >= 0
    dataset = minari.load_dataset(name)
    if "author" in metadata:
        listing[name] = [dataset.recover_environment().spec.id, *metadata["author"]]
    else:
        listing[name] = [str(dataset.action_space), dataset[0].actions.tolist()]
json.dump(listing, sys.stdout)
