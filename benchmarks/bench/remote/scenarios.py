"""The queries, each with the sums by which its answer is checked."""

from dataclasses import dataclass
from pathlib import Path

WHOLE_ROW = "sum(seq), sum(usage), sum(length(_time || host || region)), count(DISTINCT host)"
BY_HOST = "sum(value * host[6:]::INTEGER)"


@dataclass(frozen=True)
class Scenario:
    sql: str
    digest: str

    def reads_files(self) -> bool:
        return "{folder}" in self.sql


def grouped(aggregate: str) -> Scenario:
    sql = f'SELECT host, {aggregate}("usage") AS value FROM {{table}} GROUP BY host'
    return Scenario(sql, BY_HOST)


SCENARIOS = {
    "scan": Scenario("SELECT * FROM {table}", WHOLE_ROW),
    "filter_project": Scenario(
        'SELECT host, "usage" FROM {table} WHERE "usage" >= 50', "sum(usage), sum(length(host))"
    ),
    "wide_filter": Scenario('SELECT * FROM {table} WHERE "usage" >= 50', WHOLE_ROW),
    "topn": Scenario('SELECT * FROM {table} ORDER BY "usage" DESC LIMIT 100', "sum(usage)"),
    "distinct": Scenario("SELECT DISTINCT host FROM {table}", "sum(host[6:]::INTEGER)"),
    "group_count": grouped("count"),
    "group_sum": grouped("sum"),
    "group_mean": grouped("avg"),
    "join_hosts": Scenario(
        "SELECT host, avg(\"usage\") AS value FROM {table} JOIN '{folder}/hosts.csv' USING (host) "
        "WHERE team = 'storage' GROUP BY host",
        BY_HOST,
    ),
    "join_alerts": Scenario(
        "SELECT * FROM {table} JOIN '{folder}/alerts.csv' USING (seq)", WHOLE_ROW
    ),
}


def write_files(folder: Path, rows: int) -> None:
    """A quarter of the hosts are one team's, and the alerts are spread over the whole table."""
    teams = ["storage", "web", "search", "batch"]
    hosts = [f"edge-{host},{teams[host % 4]}" for host in range(64)]
    (folder / "hosts.csv").write_text("\n".join(["host,team", *hosts]))
    alerts = [f"{nth * 7_919_003 % rows},{nth % 5}" for nth in range(1000)]
    (folder / "alerts.csv").write_text("\n".join(["seq,severity", *alerts]))
