-- totals
SELECT count(*), sum(o_totalprice), count(DISTINCT o_custkey) FROM orders WHERE year(o_orderdate) = ${1993..1997}

-- by month
SELECT date_trunc('month', o_orderdate), o_orderpriority, sum(o_totalprice) FROM orders
WHERE year(o_orderdate) = ${1993..1997} GROUP BY 1, 2 ORDER BY 1, 2

-- by nation
SELECT n_name, sum(o_totalprice) FROM orders JOIN customer ON o_custkey = c_custkey JOIN nation ON c_nationkey = n_nationkey
WHERE year(o_orderdate) = ${1993..1997} GROUP BY 1 ORDER BY 2 DESC

-- top brands
SELECT p_brand, sum(l_extendedprice * (1 - l_discount)) FROM lineitem JOIN part ON l_partkey = p_partkey
WHERE year(l_shipdate) = ${1993..1997} GROUP BY 1 ORDER BY 2 DESC LIMIT 10

-- late shipments
SELECT l_shipmode, count_if(l_receiptdate > l_commitdate), count(*) FROM lineitem
WHERE year(l_shipdate) = ${1993..1997} GROUP BY 1 ORDER BY 1

-- filter values
SELECT DISTINCT c_mktsegment FROM customer ORDER BY 1
