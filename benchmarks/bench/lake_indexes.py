"""What an index on a lake's table saves and costs: the statements for `--lake indexes`."""

ROWS = 10_000_000
LOADS = 10
TABLE = (
    "CREATE TABLE sale (id BIGINT, account INTEGER, email VARCHAR, amount INTEGER, note VARCHAR)"
)
INDEXES = [
    "CREATE INDEX by_account ON sale (account) STORING (amount)",
    "CREATE INDEX by_email ON sale (email) STORING (id)",
]


def insert(first: int, count: int) -> str:
    """Accounts and addresses are in no order, so that the table's own bounds rule out nothing."""
    return f"""
        INSERT INTO sale
        SELECT i, i * 7919 % 1000003, md5(i::VARCHAR)[:12] || '@shop.example',
               i % 997, 'n' || i % 50
        FROM range({first}, {first + count}) r(i)
    """


def lookups(turn: int) -> dict[str, str]:
    """Each turn asks for other values."""
    account = 104_729 * (turn + 1) % 1_000_000
    address = f"md5('{account}')[:12] || '@shop.example'"
    total = "SELECT count(*), sum(amount)::BIGINT FROM sale"
    accounts = f"(SELECT ({account} + i * 49999) % 1000003 AS account FROM range(20) r(i))"
    return {
        "one account": f"{total} WHERE account = {account}",
        "one address": f"SELECT id FROM sale WHERE email = {address}",
        "1,000 accounts": f"{total} WHERE account BETWEEN {account} AND {account + 999}",
        "a join of 20 accounts": f"{total} WHERE account IN (SELECT account::INT FROM {accounts})",
        "the first ten addresses": f"SELECT email FROM sale ORDER BY email LIMIT 10 OFFSET {turn}",
    }


def changes(turn: int) -> dict[str, str]:
    first, old = ROWS + turn * 200_000, 1_234_567 + turn * 1_000_003
    return {
        "insert 1 row": insert(first, 1),
        "insert 100,000": insert(first + 1, 100_000),
        "update 1 row": f"UPDATE sale SET amount = amount + 1 WHERE id = {old}",
        "delete 1,000": f"DELETE FROM sale WHERE id BETWEEN {old + 1} AND {old + 1000}",
    }
