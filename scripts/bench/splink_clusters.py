"""Splink's side of derived.py, which runs it with a Python that has Splink.

    splink_clusters.py LINKS.csv

Prints {version, seconds, cpu_seconds, clusters}. Neither starting Python nor loading the tables is timed.
"""

import json
import sys
import time

import duckdb
import splink
from splink.clustering import cluster_pairwise_predictions_at_threshold


def main() -> None:
    database = duckdb.connect()
    database.execute("CREATE TABLE edges AS SELECT * FROM read_csv(?, names = ['id_l', 'id_r'])", [sys.argv[1]])
    database.execute("CREATE TABLE nodes AS SELECT id_l AS id FROM edges UNION SELECT id_r FROM edges")
    started, cpu = time.perf_counter(), time.process_time()
    found = cluster_pairwise_predictions_at_threshold("nodes", "edges", splink.DuckDBAPI(database), "id")
    times = {"seconds": time.perf_counter() - started, "cpu_seconds": time.process_time() - cpu}
    [(clusters,)] = database.execute(f"SELECT count(DISTINCT cluster_id) FROM {found.physical_name}").fetchall()
    json.dump({"version": splink.__version__, "clusters": clusters, **times}, sys.stdout)


if __name__ == "__main__":
    main()
