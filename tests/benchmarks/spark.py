"""The queries of docs/reference/export.md on an export, by Spark and DuckDB. Needs pyspark, duckdb, pytz and a JDK."""

import os
import re
import sys
from datetime import datetime
from decimal import Decimal
from pathlib import Path

import duckdb
from pyspark.sql import SparkSession

DOCS = (Path(__file__).resolve().parents[2] / "docs" / "reference" / "export.md").read_text()


def plain(value):
    if isinstance(value, datetime):
        return value.timestamp()
    return round(float(value), 6) if isinstance(value, Decimal | float) else value


def main(folder):
    os.chdir(folder)
    spark = SparkSession.builder.master("local[1]").config("spark.ui.enabled", "false").getOrCreate()
    engines = {"DuckDB": lambda sql: duckdb.execute(sql).fetchall(), "Spark": lambda sql: spark.sql(sql).collect()}
    answers = []
    for name, run in engines.items():
        for table in "snapshots", "files", "lines", "runs", "test_outcomes":
            run(re.search(rf"\| {name} \| `(.*)`", DOCS)[1].replace("lines", table))
        queries = re.findall(r"(?s)```sql\n(.*?)```", DOCS)
        answers.append([[list(map(plain, row)) for row in run(query)] for query in queries])
    print(f"Spark {spark.version} gave {list(map(len, answers[1]))} rows; DuckDB agrees: {answers[0] == answers[1]}")
    return int(answers[0] != answers[1] or not all(answers[0]))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
