"""Runs Spark for readers.py, in the Python that has pyspark. The argument is Hudi's bundle.

It reads pickles of (action, arguments) until its input ends, and answers each with (error, result).
"""

import os
import pickle
import sys
from datetime import UTC, datetime
from pathlib import Path

from pyspark.sql import Row, SparkSession
from pyspark.sql.types import StructType

SETTINGS = {
    "spark.driver.memory": "768m",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.serializer": "org.apache.spark.serializer.KryoSerializer",
    "spark.sql.extensions": "org.apache.spark.sql.hudi.HoodieSparkSessionExtension",
    "spark.sql.shuffle.partitions": "1",
    "spark.sql.codegen.wholeStage": "false",
    "spark.hadoop.parquet.avro.write-old-list-structure": "false",
}
# The options of a write, and the properties of the table that they must agree with.
FROM_PROPERTIES = {
    "hoodie.table.name": "hoodie.table.name",
    "hoodie.datasource.write.table.type": "hoodie.table.type",
    "hoodie.datasource.write.recordkey.field": "hoodie.table.recordkey.fields",
    "hoodie.datasource.write.precombine.field": "hoodie.table.precombine.field",
    "hoodie.datasource.write.partitionpath.field": "hoodie.table.partition.fields",
    "hoodie.datasource.write.keygenerator.class": "hoodie.table.keygenerator.class",
    "hoodie.datasource.write.payload.class": "hoodie.compaction.payload.class",
}
WRITE_OPTIONS = {
    "hoodie.datasource.write.operation": "upsert",
    "hoodie.metadata.enable": "false",
    "hoodie.embed.timeline.server": "false",
    "hoodie.upsert.shuffle.parallelism": "1",
}


def plain(value):
    if isinstance(value, Row):
        value = value.asDict()
    if isinstance(value, dict):
        return {name: plain(item) for name, item in value.items()}
    if isinstance(value, list):
        return [plain(item) for item in value]
    if isinstance(value, datetime):
        return value.astimezone(UTC)
    return bytes(value) if isinstance(value, bytearray) else value


def read(spark, path, options):
    return [plain(row) for row in spark.read.format("hudi").options(**options).load(path).collect()]


def sql(spark, statement):
    return [plain(row) for row in spark.sql(statement).collect()]


def upsert(spark, path, rows, options):
    lines = (Path(path) / ".hoodie/hoodie.properties").read_text().splitlines()
    properties = dict(line.split("=", 1) for line in lines if "=" in line)
    own = {option: properties[key] for option, key in FROM_PROPERTIES.items() if key in properties}
    fields = [
        field
        for field in spark.read.format("hudi").load(path).schema
        if not field.name.startswith("_hoodie_") or field.name == "_hoodie_is_deleted"
    ]
    writer = spark.createDataFrame(rows, StructType(fields)).write.format("hudi")
    writer.options(**(WRITE_OPTIONS | own | options)).mode("append").save(path)


def start(jar):
    builder = SparkSession.builder.master("local[1]").config(map=SETTINGS)
    java = f"-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Djava.io.tmpdir={Path.cwd()}"
    builder.config("spark.driver.extraJavaOptions", java)
    builder.config("spark.driver.extraClassPath", jar)
    spark = builder.getOrCreate()
    spark.sparkContext.setLogLevel("ERROR")
    return spark


def main():
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Whatever the JVM prints goes to the log.
    spark = start(sys.argv[1])
    while sys.stdin.buffer.peek(1):
        action, arguments = pickle.load(sys.stdin.buffer)
        try:
            answer = None, {"read": read, "sql": sql, "upsert": upsert}[action](spark, **arguments)
        except Exception as error:
            lines = f"{type(error).__name__}: {error}".splitlines()
            answer = "\n".join(line for line in lines if not line.startswith("\t")), None
        pickle.dump(answer, answers)
        answers.flush()
    spark.stop()


if __name__ == "__main__":
    main()
