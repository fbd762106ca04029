"""`leat lake serve`, as pyiceberg and plain HTTP see it."""

import json
import shutil
import ssl
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import pytest
import s3_proxy
import trustme
from catalogs import Catalog, SalesSink, sales
from pyiceberg import exceptions
from pyiceberg.catalog.rest import RestCatalog
from readers import _from_arrow, ordered
from waiting import wait_until

READ, PEER = "r-3f9c2a7be14d60d8", "p-3f9c2a7be14d60d8"
TABLES = "/v1/namespaces/home/tables"
NO_TABLE, NO_NAMESPACE = (404, "NoSuchTableException"), (404, "NoSuchNamespaceException")


def rows_of(client, name, **scan):
    return ordered(_from_arrow(client.load_table(name).scan(**scan).to_arrow()))


@pytest.fixture(scope="module")
def home(bin_dir, tmp_path_factory):
    """A lake with the table `rows`, below a folder that is one too."""
    outside = tmp_path_factory.mktemp("outside")
    with closing(SalesSink(bin_dir, outside / "home")) as sink:
        sink.add(sales(1))
    shutil.copytree(sink.table, outside / "secret")
    shutil.copytree(sink.table, outside, dirs_exist_ok=True)
    return outside / "home"


@pytest.fixture(scope="module")
def catalog(bin_dir, home, tmp_path_factory):
    empty = tmp_path_factory.mktemp("empty")
    with Catalog(bin_dir, empty, {"home": home, "Far": empty, "away": empty.as_uri()}) as catalog:
        yield catalog


def test_pyiceberg_follows_two_lakes(bin_dir, leat, tmp_path, s3):
    folder = tmp_path / "east"
    folder.mkdir()
    with Catalog(bin_dir, tmp_path, {"west": s3.url, "east": folder}, env=s3.env) as catalog:
        storage = {
            "s3.endpoint": s3.server.endpoint,
            "s3.region": s3.env["AWS_REGION"],
            "s3.access-key-id": s3.server.access_key,
            "s3.secret-access-key": s3.server.secret_key,
        }
        client = RestCatalog("leat", uri=catalog.url, **storage)
        assert client.list_namespaces() == [("east",), ("west",)]
        for lake, root, month in (("east", folder, 1), ("west", s3.url, 5)):
            name = f"{lake}.rows"
            assert client.namespace_exists(lake) and client.list_namespaces(lake) == []
            assert client.list_tables(lake) == [] and not client.table_exists(name)
            with closing(SalesSink(bin_dir, root, s3.direct_env)) as sink:
                old = sink.add(sales(month))
                assert client.list_tables(lake) == [(lake, "rows")] and client.table_exists(name)
                assert rows_of(client, name) == ordered(old)
                new = sink.add([row | {"till": 7} for row in sales(month + 1)])
            assert rows_of(client, name) == ordered([row | {"till": None} for row in old] + new)
            unclustered = client.load_table(name).current_snapshot()
            assert (
                leat.run("cluster", sink.table, "--by", "price", env=s3.direct_env).returncode == 0
            )
            assert client.load_table(name).current_snapshot() != unclustered
            assert rows_of(client, name, row_filter=f"month = '{new[0]['month']}'") == ordered(new)
        loaded = catalog.ask("/v1/namespaces/west/tables/rows").document
    assert loaded["config"] == {}
    named = loaded["metadata-location"].removeprefix(s3.url + "/")
    assert json.loads(s3.get(named)) == loaded["metadata"]
    for request in s3.proxy.requests:
        assert request.method == "GET"
        assert "delimiter" in request.query or "/metadata/" in request.query.get(
            "prefix", request.path
        )


def test_tls_and_tokens(bin_dir, tmp_path, home, monkeypatch):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(roots := tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(
        chain := tmp_path / "chain.pem"
    )
    (tokens := tmp_path / "tokens").write_text(f"read {READ}\n")
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(roots))
    settings = {"http.tls.cert.file": chain, "http.tokens.file": tokens}
    tls = ssl.create_default_context(cafile=roots)
    with Catalog(bin_dir, tmp_path, {"home": home}, settings, tls=tls) as catalog:
        assert catalog.url.startswith("https://")
        client = RestCatalog("leat", uri=catalog.url, token=READ)
        assert rows_of(client, "home.rows") == ordered(sales(1))
        with pytest.raises(exceptions.UnauthorizedError):
            RestCatalog("leat", uri=catalog.url, token=PEER)
        for target in ("/v1/config", "/v1/namespaces", "/v1/namespaces/x", f"{TABLES}/rows"):
            assert catalog.refusal(target) == (401, "NotAuthorizedException")
        assert catalog.ask(f"{TABLES}/rows", "HEAD").status == 401
        assert catalog.ask("/healthz").status == 200

        (later := tmp_path / "later").write_text(f"read {READ}\npeer {PEER}\n")
        later.rename(tokens)
        as_peer = {"Authorization": f"Bearer {PEER}"}
        wait_until(lambda: catalog.refusal(TABLES, headers=as_peer)[0] == 403, "the new token")
    assert READ not in catalog.log.read_text()


def test_names_stay_in_their_lake(catalog):
    for name in (
        *("nothing", "", ".", "..", "%2E%2E", "..%2Fsecret", "rows%2F..%2F..%2Fsecret", "%2Frows"),
        *("rows%2F", "rows%00", "%FF", "x" * 241, "x" * 5000, ".leat-staging", "rows%0D%0AX:y"),
    ):
        assert catalog.refusal(f"{TABLES}/{name}") == NO_TABLE, name
        assert catalog.ask(f"{TABLES}/{name}", "HEAD").status == 404
    for name in ("nothing", "", "..", "home%00", "home%1Frows", "home%2F.."):
        for rest in ("", "/tables", "/tables/rows"):
            assert catalog.refusal(f"/v1/namespaces/{name}{rest}") == NO_NAMESPACE, name
    assert catalog.refusal("/v1/namespaces?parent=nothing") == NO_NAMESPACE
    assert catalog.refusal("/v1/namespaces/away/tables/rows") == NO_TABLE
    assert catalog.refusal(f"{TABLES}/../secret") == (404, "NotFoundException")
    assert catalog.ask("/v1/namespaces/far").document == {"namespace": ["Far"], "properties": {}}
    assert catalog.ask(f"{TABLES}/ROWS", "HEAD").status == 204


def test_bad_requests_and_writes(catalog, home):
    before = sorted(home.rglob("*"))
    for query in ("pageSize=0", "pageSize=-1", "pageSize=x", "pageToken=*", "a=1&a=2", "a=%"):
        assert catalog.refusal(f"{TABLES}?{query}") == (400, "BadRequestException"), query
    assert catalog.refusal(f"{TABLES}/%zz") == (400, "BadRequestException")
    assert catalog.refusal("/v1/stores") == (404, "NotFoundException")
    assert catalog.refusal(f"{TABLES}/rows", "PUT") == (405, "UnsupportedOperationException")
    assert catalog.refusal(TABLES, "POST", body=b" " * (2 << 20))[0] == 413
    for method, target in (
        ("POST", "/v1/namespaces"),
        ("DELETE", "/v1/namespaces/home"),
        ("POST", TABLES),
        ("POST", f"{TABLES}/rows"),
        ("DELETE", f"{TABLES}/rows?purgeRequested=true"),
        ("POST", "/v1/tables/rename"),
        ("POST", "/v1/transactions/commit"),
    ):
        assert catalog.refusal(target, method, body=b"{}") == (403, "ForbiddenException")
    assert catalog.ask(f"{TABLES}/rows/metrics", "POST", body=b"{}").status == 204
    with pytest.raises(NotImplementedError):
        RestCatalog("leat", uri=catalog.url).drop_table("home.rows")
    assert sorted(home.rglob("*")) == before


def pages(catalog, target, field, size):
    found, token = [], ""
    while token is not None:
        page = catalog.ask(f"{target}?pageSize={size}&pageToken={token}").document
        found.append(page[field])
        token = page["next-page-token"]
    return found


def test_namespaces_come_in_pages(catalog):
    every = [["Far"], ["away"], ["home"]]
    assert pages(catalog, "/v1/namespaces", "namespaces", 2) == [every[:2], every[2:]]
    assert pages(catalog, "/v1/namespaces", "namespaces", 3) == [every]
    assert catalog.ask("/v1/namespaces?pageSize=1").document["namespaces"] == every


@pytest.mark.parametrize("on_s3", [False, True], ids=["folder", "s3"])
def test_tables_come_in_pages_without_other_folders(bin_dir, tmp_path, request, on_s3):
    names = ["a", "a b", "a+b", "a-b", "b", "é%41"]
    files = [f"{name}/metadata/version-hint.text" for name in (*names, ".hidden", "deep/er")]
    files += ["aa/.hoodie/hoodie.properties", "z/metadata", "notes.txt"]
    s3 = request.getfixturevalue("s3") if on_s3 else None
    for name in files:
        if s3:
            s3.put(name, b"1")
        else:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text("1")
    settings = {"lake.url": s3.url if s3 else tmp_path.as_uri()}
    with Catalog(bin_dir, tmp_path, {}, settings, s3 and s3.env) as catalog:
        for size, sizes in ((4, [4, 2]), (3, [3, 3]), (100, [6])):
            found = pages(catalog, "/v1/namespaces/lake/tables", "identifiers", size)
            assert [len(page) for page in found] == sizes
            assert sum(found, []) == [{"namespace": ["lake"], "name": name} for name in names]
        s3.delete(files[0]) if s3 else shutil.rmtree(tmp_path / "a")
        assert catalog.tables("lake") == names[1:]


def test_a_tag_holds_until_the_next_commit(bin_dir, tmp_path):
    with (
        closing(SalesSink(bin_dir, tmp_path)) as sink,
        Catalog(bin_dir, tmp_path, {"home": tmp_path}) as catalog,
    ):
        sink.add(sales(1))
        first = catalog.ask(f"{TABLES}/rows?snapshots=all")
        known = {"If-None-Match": first.headers["ETag"]}
        again = catalog.ask(f"{TABLES}/rows", headers=known)
        assert (again.status, again.document) == (304, None)
        sink.add(sales(2))
        second = catalog.ask(f"{TABLES}/rows", headers=known)
        assert second.status == 200 and second.headers["ETag"] != first.headers["ETag"]

        newest = Path(second.document["metadata-location"].removeprefix("file://"))
        newest.write_text('{"format-version": ')
        assert catalog.refusal(f"{TABLES}/rows") == (500, "InternalServerError")
        assert newest.name in catalog.log.read_text()


def test_a_broken_lake_tells_no_secret_and_holds_up_no_other(bin_dir, tmp_path, home, s3):
    lakes, settings = {"home": home, "west": s3.url}, {"http.max.connections": 12}
    west = "/v1/namespaces/west/tables"

    def wait_for_west():
        with suppress(ConnectionError):
            return catalog.ask(west).status

    with (
        ThreadPoolExecutor(6) as callers,
        Catalog(bin_dir, tmp_path, lakes, settings, s3.env) as catalog,
    ):
        s3.proxy.inject(s3_proxy.error(403, "InvalidAccessKeyId", s3.server.access_key), 99)
        for target in (west, f"{west}/rows"):
            answer = catalog.ask(target)
            assert answer.status == 500 and s3.server.access_key not in str(answer.document)
        assert "InvalidAccessKeyId" in catalog.log.read_text()
        s3.proxy.heal()
        assert catalog.tables("west") == []

        stalls = s3.proxy.inject(s3.proxy.stall)
        waiting = [callers.submit(wait_for_west) for _ in range(6)]
        wait_until(lambda: stalls.hits >= 6, "the lake's share of the connections to hang")
        assert catalog.refusal(west) == (503, "ServiceUnavailableException")
        assert catalog.tables("home") == ["rows"]
        assert catalog.ask(f"{TABLES}/rows").status == 200
    assert {each.result() for each in waiting} <= {503, None}
    assert s3.server.secret_key not in catalog.log.read_text()


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ([], "no lake to serve"),
        (["."], "NAME=FOLDER"),
        (["a="], "NAME=FOLDER"),
        (["=."], "cannot be the name"),
        (["a.b=."], "cannot be the name"),
        (["a=.", "A=."], "two lakes"),
        (["a=no-such-folder"], "no-such-folder"),
        (["a=ftp://localhost/lake"], "no URL of object storage"),
        ([f"a{number}=." for number in range(257)], "1 to 256 lakes"),
        (["a=.", "--set", "http.tokens.file=/dev/null"], "no token has the scope 'read'"),
    ],
)
def test_a_wrong_start_is_refused(leat, words, complaint):
    done = leat.run("serve", *words, "--set", "http.listen=127.0.0.1:0")
    assert done.returncode in (1, 2) and complaint in done.stderr
