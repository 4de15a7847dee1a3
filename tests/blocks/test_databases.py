import pytest

from flowstudio.engine.host import BlockError
from flowstudio.graph.issues import FlowValidationError
from flowstudio.service.service import Service
from tests.postgres import PASSWORD, postgres  # noqa: F401
from tests.servers import ConnectedHost
from tests.service.support import until

HOSTILE = "x\"; DROP TABLE t; --'%s :a ?"


class Database:
    def __init__(self, run_block, host, **where):
        self.run = lambda block, config, input: run_block(block, {**where, **config}, input, host=host)

    def query(self, sql, timeout=None, **values):
        parameters = {name: f"{{{{ input.{name} }}}}" for name in values}
        return self.run("sql.query", {"sql": sql, "parameters": parameters, "timeout": timeout}, values)

    async def rows(self, sql, **values):
        return (await self.query(sql, **values))["rows"]

    def insert(self, rows, **config):
        return self.run("sql.insert", {"table": "t", "rows": "input", **config}, rows)


@pytest.fixture(params=["sqlite", "postgresql"])
def db(request, run_block, tmp_path):
    host = ConnectedHost(tmp_path)
    if request.param == "sqlite":
        return Database(run_block, host, path="data/a.db")
    server = request.getfixturevalue("postgres")
    server.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    return Database(
        run_block, host, database="postgresql", connection=host.add("database", PASSWORD, **server.settings())
    )


async def test_names_and_values_stay_text_and_numbers_stay_exact(db):
    rows = [
        {"id": 9007199254740993001, HOSTILE: HOSTILE, "zip": "00123", "price": 2},
        {"id": 9007199254740993002, HOSTILE: None, "zip": "1e3", "price": 0.1},
    ]
    assert await db.insert(rows, key=["id"]) == {"count": 2, "changed": 2}
    assert await db.rows("SELECT * FROM t ORDER BY id") == rows
    assert await db.rows("SELECT :a AS a, ':b; 5%' AS b -- :c", a=HOSTILE) == [{"a": HOSTILE, "b": ":b; 5%"}]


async def test_an_id_too_long_for_an_integer_keeps_its_digits(db):
    await db.insert([{"id": 9999999999999999999}])
    assert await db.rows("SELECT id FROM t") == [{"id": "9999999999999999999"}]


@pytest.mark.parametrize("kind", [int, str])
async def test_sqlite_refuses_an_id_that_its_column_would_round(run_block, tmp_path, kind):
    db = Database(run_block, ConnectedHost(tmp_path), path="a.db")
    await db.insert([{"id": 1}], key=["id"])
    with pytest.raises(BlockError, match="Row 2 has 9999999999999999991 in “id”"):
        await db.insert([{"id": 2}, {"id": kind(9999999999999999991)}], key=["id"])
    assert await db.rows("SELECT id FROM t") == [{"id": 1}]


async def test_an_upsert_changes_only_the_fields_given(db):
    await db.insert([{"id": 1, "a": "old", "b": "kept"}], key=["id"])
    await db.insert([{"id": 1, "a": "new"}, {"id": 2, "b": "two"}], key=["id"])
    assert (await db.insert({"id": 1, "a": "no"}, key=["id"], if_exists="skip"))["changed"] == 0
    assert await db.rows("SELECT * FROM t ORDER BY id") == [
        {"id": 1, "a": "new", "b": "kept"},
        {"id": 2, "a": None, "b": "two"},
    ]


async def test_a_failure_saves_nothing(db):
    await db.insert([{"id": 1}], key=["id"])
    with pytest.raises(BlockError, match=r"(?i)unique"):
        await db.insert([{"id": 2}, {"id": 1}], key=["id"], if_exists="fail")
    with pytest.raises(BlockError, match="gone"):
        await db.query("BEGIN; DELETE FROM t; SELECT * FROM gone; COMMIT;")
    with pytest.raises(BlockError, match="Row 2 has no value for the key “id”"):
        await db.insert([{"id": 3}, {"ID": 4}], key=["id"])
    assert await db.rows("SELECT id FROM t") == [{"id": 1}]


async def test_a_list_fills_an_in(db):
    await db.insert([{"id": number} for number in range(4)])
    assert (await db.query("DELETE FROM t WHERE id IN (:ids)", ids=[1, 2]))["changed"] == 2
    assert await db.query("SELECT id, id FROM t WHERE id IN :ids", ids=[]) == {
        "rows": [],
        "columns": ["id", "id 2"],
        "changed": 0,
    }


async def test_values_go_in_only_as_parameters(db):
    with pytest.raises(BlockError, match=":least, which is not under Parameters"):
        await db.query("SELECT :least")
    for sql in ("SELECT '{{ input.a }}'", "SELECT '{{input.a}}'"):
        with pytest.raises(FlowValidationError, match="Write :name"):
            await db.query(sql)


async def test_a_timeout_ends_the_query_and_undoes_its_step(db):
    await db.insert([{"id": 1}])
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT 1 FROM n) SELECT count(*) FROM n"
    with pytest.raises(BlockError, match="timeout"):
        await db.query(f"DELETE FROM t; {endless}", timeout=300)
    assert (await db.query("DELETE FROM t"))["changed"] == 1  # it would wait for ever on the other's lock


async def test_a_trigger_is_one_statement(run_block, tmp_path):
    db = Database(run_block, ConnectedHost(tmp_path), path="a.db")
    sql = """CREATE TABLE t (a); CREATE TABLE u (a);
        CREATE TRIGGER x AFTER INSERT ON t BEGIN INSERT INTO u VALUES (CASE 1 WHEN 1 THEN 7 END); END;
        INSERT INTO t VALUES (1); SELECT * FROM u"""
    assert await db.rows(sql) == [{"a": 7}]


async def test_postgres_values_become_json(run_block, postgres):  # noqa: F811
    host = ConnectedHost()
    db = Database(
        run_block,
        host,
        database="postgresql",
        connection=host.add("database", PASSWORD, **postgres.settings()),
    )
    sql = "SELECT 1.10::numeric a, 0.12345678901234567890 b, :day::date c, :o::jsonb d, '{{1},{2}}'::int[] e"
    assert await db.rows(sql, day="2031-01-07", o={"x": [1]}) == [
        {"a": 1.1, "b": "0.12345678901234567890", "c": "2031-01-07", "d": {"x": [1]}, "e": [[1], [2]]}
    ]


async def test_a_database_connection_is_tested_by_signing_in(postgres, home):  # noqa: F811
    service = Service(home)

    def verdict(password):
        return service.connections.test(kind="database", settings=postgres.settings(), secret=password)

    assert "password authentication failed" in (await verdict("not-this-one")).message
    postgres.restart()
    assert (await verdict(PASSWORD)).ok
    await until(
        lambda: not postgres.execute("SELECT 1 FROM pg_stat_activity WHERE application_name = 'Flow Studio'")
    )
    await service.stop()
