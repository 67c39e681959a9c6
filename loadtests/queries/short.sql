-- constant
SELECT ${1..1000}

-- tiny lookup
SELECT n_name FROM nation WHERE n_nationkey = ${0..24}

-- key lookup
SELECT o_orderdate, o_totalprice FROM orders WHERE o_orderkey = ${order}

-- count
SELECT count(*) + ${1..1000} FROM orders

-- small join
SELECT r_name, count(*) FROM nation JOIN region ON n_regionkey = r_regionkey WHERE n_nationkey <> ${0..24} GROUP BY 1

-- top ten
SELECT c_name, c_acctbal, c_custkey FROM customer WHERE c_nationkey <> ${0..24} ORDER BY c_acctbal DESC, c_custkey LIMIT 10
