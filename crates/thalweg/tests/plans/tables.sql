-- The tables of all plan tests.

CREATE TABLE shelf (id INTEGER PRIMARY KEY, wood TEXT NOT NULL, floor INTEGER);
INSERT INTO shelf VALUES (11, 'oak', 1), (12, 'pine', 2), (13, 'oak', NULL);

CREATE TABLE crate (shelf_id INTEGER, kg INTEGER NOT NULL, label TEXT, packed DATE);
INSERT INTO crate VALUES
    (11, 40, '1', '2031-05-06'), (11, 75, '2', '2031-05-07'), (12, 8, '3', '2032-01-01'),
    (NULL, 90, 'lost', NULL), (14, 8, NULL, '2030-12-31');

CREATE TABLE badge (code INTEGER UNIQUE, holder TEXT);
INSERT INTO badge VALUES (11, 'Ada'), (NULL, 'Bo'), (NULL, 'Cy');

-- Large enough for costs to matter.
CREATE TABLE sale AS
SELECT i * 7 % 40 AS item_id, i * 13 % 51 AS day_id, i % 5 AS amount FROM range(24000) t(i);
CREATE TABLE item AS SELECT i AS id, 'kind ' || i % 2 AS kind FROM range(40) t(i);
CREATE TABLE day AS SELECT i AS id, i // 7 AS week FROM range(51) t(i);
