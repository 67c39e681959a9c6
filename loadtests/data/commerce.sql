-- customers
SELECT c_custkey AS customer_id, c_custkey % 10 AS district, c_name AS name,
  'NAME' || CAST(c_custkey / 10 % 1000 AS varchar) AS last_name, c_address AS address, c_acctbal AS balance,
  c_custkey % 100 AS broker_id
FROM customer

-- orders
SELECT o_orderkey AS order_id, o_custkey AS customer_id, o_custkey % 10 AS district, o_orderdate AS entered,
  o_orderstatus = 'O' AS is_new, o_totalprice AS total
FROM orders

-- order_lines
SELECT l_orderkey AS order_id, l_linenumber AS line, l_partkey AS item_id, l_suppkey AS warehouse_id,
  l_quantity AS quantity, l_extendedprice AS amount, IF(l_linestatus = 'F', l_receiptdate) AS delivered
FROM lineitem

-- items
SELECT p_partkey AS item_id, p_name AS name, p_retailprice AS price FROM part

-- stock
SELECT ps_partkey AS item_id, ps_suppkey AS warehouse_id, ps_availqty % 100 AS quantity FROM partsupp

-- brokers
SELECT s_suppkey - 1 AS broker_id, s_name AS name FROM supplier WHERE s_suppkey <= 100

-- securities
SELECT s_suppkey AS security_id, 'S' || CAST(s_suppkey AS varchar) AS symbol, s_name AS company, n_name AS sector,
  CAST(20 + abs(s_acctbal) / 100 AS decimal(8, 2)) AS last_price
FROM supplier JOIN nation ON s_nationkey = n_nationkey

-- trades
SELECT l_orderkey * 8 + l_linenumber AS trade_id, o_custkey AS customer_id, l_suppkey AS security_id,
  CAST(l_shipdate AS timestamp(6)) + l_partkey % 28800 * INTERVAL '1' SECOND AS traded, l_returnflag <> 'R' AS is_buy,
  CAST(l_quantity * 10 AS integer) AS shares, CAST(l_extendedprice / l_quantity / 20 AS decimal(8, 2)) AS price
FROM lineitem JOIN orders ON l_orderkey = o_orderkey

-- holdings
SELECT o_custkey AS customer_id, l_suppkey AS security_id, CAST(sum(l_quantity) AS integer) AS shares
FROM lineitem JOIN orders ON l_orderkey = o_orderkey WHERE l_linenumber = 1 GROUP BY 1, 2

-- daily_prices
SELECT l_suppkey AS security_id, l_shipdate AS day, CAST(max(l_extendedprice / l_quantity) / 20 AS decimal(8, 2)) AS close,
  CAST(sum(l_quantity) AS bigint) AS volume
FROM lineitem WHERE l_shipdate >= DATE '1997-01-01' GROUP BY 1, 2
