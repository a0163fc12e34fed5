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
CREATE TABLE loan (shelf_id INTEGER NOT NULL REFERENCES shelf, spare_id INTEGER REFERENCES shelf, days INTEGER);
INSERT INTO loan VALUES (11, 12, 3), (11, NULL, 5), (13, 13, NULL);
CREATE TABLE ab (a INTEGER PRIMARY KEY, b INTEGER, INDEX (b));
INSERT INTO ab SELECT i, i * 7919 % 24000 - 23990 FROM range(24000) t(i);
CREATE TABLE cd (c INTEGER PRIMARY KEY, d INTEGER);
INSERT INTO cd SELECT i * 7919 % 24000 - 23990, i % 7 FROM range(24000) t(i);
CREATE TABLE maker (id INTEGER PRIMARY KEY, name TEXT, town TEXT, founded DATE);
INSERT INTO maker SELECT i, 'maker ' || i, 'town ' || i % 3, DATE '2031-05-06' + 300 * i::INTEGER FROM range(40) t(i);
