-- sales
SELECT l_orderkey AS order_key, l_linenumber AS line, o_custkey AS customer_key, l_partkey AS part_key,
  l_suppkey AS supplier_key, CAST(date_format(o_orderdate, '%Y%m%d') AS integer) AS day_key,
  o_orderpriority AS priority, l_shipmode AS ship_mode, CAST(l_quantity AS integer) AS quantity,
  CAST(l_extendedprice * 100 AS bigint) AS price, CAST(l_discount * 100 AS integer) AS discount,
  CAST(l_extendedprice * (1 - l_discount) * 100 AS bigint) AS revenue, CAST(l_extendedprice * 60 AS bigint) AS cost
FROM lineitem JOIN orders ON l_orderkey = o_orderkey

-- customers
SELECT c_custkey AS customer_key, c_name AS name, n_name || ' ' || CAST(c_custkey % 10 AS varchar) AS city,
  n_name AS nation, r_name AS region, c_mktsegment AS segment
FROM customer JOIN nation ON c_nationkey = n_nationkey JOIN region ON n_regionkey = r_regionkey

-- suppliers
SELECT s_suppkey AS supplier_key, s_name AS name, n_name || ' ' || CAST(s_suppkey % 10 AS varchar) AS city,
  n_name AS nation, r_name AS region
FROM supplier JOIN nation ON s_nationkey = n_nationkey JOIN region ON n_regionkey = r_regionkey

-- parts
SELECT p_partkey AS part_key, p_name AS name, 'M' || substr(p_brand, 7, 1) AS maker,
  'M' || substr(p_brand, 7) AS category, 'M' || substr(p_brand, 7) || CAST(10 + p_partkey % 40 AS varchar) AS brand
FROM part

-- days
SELECT CAST(date_format(day, '%Y%m%d') AS integer) AS day_key, day, year(day) AS year,
  year(day) * 100 + month(day) AS month, week(day) AS week
FROM UNNEST(sequence(DATE '1992-01-01', DATE '1998-12-31')) AS days (day)
