"""pyiceberg and delta-rs, behind the interface of readers.py. It needs no pytest.

    rows = Iceberg().read(folder, Query(as_of="20240517093000"))
    rows = Delta().read(bucket.url + "/sales", env=bucket.direct_env)

They see only base files, so every query is a read-optimized one. Neither has the column
`_hoodie_is_deleted`: `visible` takes it out of a Hudi reader's rows.
"""

from urllib.parse import unquote

from readers import Reader, Refused, _endpoint, _from_arrow, rust_options


def visible(rows):
    return [{name: row[name] for name in row if name != "_hoodie_is_deleted"} for row in rows]


class Mirror(Reader):
    def open(self, table, env=None):
        """The library's own object for the table."""
        raise NotImplementedError

    def history(self, table, env=None):
        """What each snapshot or version records, oldest first. `version` is its id or number."""
        raise NotImplementedError

    def files(self, table, env=None):
        """The sorted paths of its data files, within the table."""
        raise NotImplementedError

    def _rows(self, table, version, env):
        raise NotImplementedError

    def _version_as_of(self, table, instant, env):
        found = [each for each in self.history(table, env) if each["leat.instant"] <= instant]
        if not found:
            raise Refused(f"{self.name} has nothing as old as {instant}")
        return found[-1]["version"]

    def _answer(self, table, queries, env):
        assert not any(query.kind == "incremental" or query.meta for query in queries)
        try:
            versions = [q.as_of and self._version_as_of(table, q.as_of, env) for q in queries]
            return [_from_arrow(self._rows(table, version, env)) for version in versions]
        except Exception as error:
            raise Refused(f"{type(error).__name__}: {error}") from error


class Iceberg(Mirror):
    name = "pyiceberg"

    @staticmethod
    def properties(env):
        """For a table or a catalog on S3."""
        return {
            "s3.endpoint": _endpoint(env),
            "s3.region": env["AWS_REGION"],
            "s3.access-key-id": env["AWS_ACCESS_KEY_ID"],
            "s3.secret-access-key": env["AWS_SECRET_ACCESS_KEY"],
        }

    def open(self, table, env=None):
        from pyiceberg.table import StaticTable

        on_s3 = str(table).startswith("s3://")
        return StaticTable.from_metadata(str(table), self.properties(env) if on_s3 else {})

    def history(self, table, env=None):
        return [
            each.summary.additional_properties
            | {"version": each.snapshot_id, "operation": each.summary.operation.value}
            for each in self.open(table, env).snapshots()
        ]

    def files(self, table, env=None, where="true"):
        """With `where`, only those that a query must read."""
        opened = self.open(table, env)
        tasks = opened.scan(row_filter=where).plan_files()
        return sorted(task.file.file_path.removeprefix(opened.location() + "/") for task in tasks)

    def _rows(self, table, version, env):
        return self.open(table, env).scan(snapshot_id=version).to_arrow()


class Delta(Mirror):
    name = "delta-rs"

    def open(self, table, env=None, version=None):
        from deltalake import DeltaTable

        options = rust_options(env) if str(table).startswith("s3://") else None
        return DeltaTable(str(table), version=version, storage_options=options)

    def history(self, table, env=None):
        return list(self.open(table, env).history())[::-1]

    def files(self, table, env=None):
        actions = self.open(table, env).get_add_actions()
        return sorted(unquote(path) for path in actions["path"].to_pylist())

    def _rows(self, table, version, env):
        return self.open(table, env, version).to_pyarrow_table(engine="datafusion")
