-- The TPC-H tables, with 600,000 order lines.
CALL dbgen(sf = 0.1);

CREATE VIEW revenue AS
SELECT n_name AS nation, count(*) AS lines, sum(l_extendedprice * (1 - l_discount)) AS revenue
FROM lineitem
JOIN orders ON l_orderkey = o_orderkey
JOIN customer ON o_custkey = c_custkey
JOIN nation ON c_nationkey = n_nationkey
WHERE o_orderdate >= DATE '1997-01-01' AND c_mktsegment = 'BUILDING'
GROUP BY ALL;

FROM revenue ORDER BY revenue DESC LIMIT 5;

EXPLAIN ANALYZE FROM revenue ORDER BY revenue DESC LIMIT 5;
