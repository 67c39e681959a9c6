-- discounts in a year
SELECT sum(price * discount) FROM sales JOIN days USING (day_key)
WHERE year = ${1993..1997} AND discount BETWEEN 1 AND 3 AND quantity < 25

-- discounts in a month
SELECT sum(price * discount) FROM sales JOIN days USING (day_key)
WHERE month = ${1993..1997}0${1..9} AND discount BETWEEN 4 AND 6 AND quantity BETWEEN 26 AND 35

-- discounts in a week
SELECT sum(price * discount) FROM sales JOIN days USING (day_key)
WHERE year = ${1993..1997} AND week = ${2..50} AND discount BETWEEN 5 AND 7 AND quantity BETWEEN 26 AND 35

-- brands of a category
SELECT year, brand, sum(revenue) FROM sales f, days d, parts p, suppliers s
WHERE f.day_key = d.day_key AND f.part_key = p.part_key AND f.supplier_key = s.supplier_key
  AND category = 'M${1..5}${1..4}' AND region = '${AMERICA|ASIA|EUROPE}'
GROUP BY 1, 2 ORDER BY 1, 2

-- a range of brands
SELECT year, brand, sum(revenue) FROM sales f, days d, parts p, suppliers s
WHERE f.day_key = d.day_key AND f.part_key = p.part_key AND f.supplier_key = s.supplier_key
  AND brand BETWEEN 'M${1..5}221' AND 'M${1..5}228' AND region = '${ASIA|EUROPE|AFRICA}'
GROUP BY 1, 2 ORDER BY 1, 2

-- one brand
SELECT year, brand, sum(revenue) FROM sales f, days d, parts p, suppliers s
WHERE f.day_key = d.day_key AND f.part_key = p.part_key AND f.supplier_key = s.supplier_key
  AND brand = 'M${1..5}2${10..49}' AND region = '${EUROPE|AFRICA|AMERICA}'
GROUP BY 1, 2 ORDER BY 1, 2

-- trade in a region
SELECT c.nation, s.nation, year, sum(revenue) FROM customers c, sales f, suppliers s, days d
WHERE f.customer_key = c.customer_key AND f.supplier_key = s.supplier_key AND f.day_key = d.day_key
  AND c.region = '${ASIA|EUROPE|AMERICA}' AND s.region = '${ASIA|EUROPE|AMERICA}' AND year <= 1997
GROUP BY 1, 2, 3 ORDER BY 3, 4 DESC

-- trade in a nation
SELECT c.city, s.city, year, sum(revenue) FROM customers c, sales f, suppliers s, days d
WHERE f.customer_key = c.customer_key AND f.supplier_key = s.supplier_key AND f.day_key = d.day_key
  AND c.nation = '${CHINA|FRANCE|PERU}' AND s.nation = '${CHINA|FRANCE|PERU}' AND year <= 1997
GROUP BY 1, 2, 3 ORDER BY 3, 4 DESC

-- trade between two cities
SELECT c.city, s.city, year, sum(revenue) FROM customers c, sales f, suppliers s, days d
WHERE f.customer_key = c.customer_key AND f.supplier_key = s.supplier_key AND f.day_key = d.day_key
  AND c.city IN ('INDIA ${0..4}', 'INDIA ${5..9}') AND s.city IN ('INDIA ${0..4}', 'INDIA ${5..9}') AND year <= 1997
GROUP BY 1, 2, 3 ORDER BY 3, 4 DESC

-- the same in one month
SELECT c.city, s.city, year, sum(revenue) FROM customers c, sales f, suppliers s, days d
WHERE f.customer_key = c.customer_key AND f.supplier_key = s.supplier_key AND f.day_key = d.day_key
  AND c.city IN ('INDIA ${0..4}', 'INDIA ${5..9}') AND s.city IN ('INDIA ${0..4}', 'INDIA ${5..9}')
  AND month = ${1993..1997}12
GROUP BY 1, 2, 3 ORDER BY 3, 4 DESC

-- profit by nation
SELECT year, c.nation, sum(revenue - cost) FROM days d, customers c, suppliers s, parts p, sales f
WHERE f.customer_key = c.customer_key AND f.supplier_key = s.supplier_key AND f.part_key = p.part_key
  AND f.day_key = d.day_key AND c.region = '${AMERICA|AFRICA|ASIA}' AND s.region = '${AMERICA|AFRICA|ASIA}'
  AND maker IN ('M${1..2}', 'M${3..5}')
GROUP BY 1, 2 ORDER BY 1, 2

-- profit by category
SELECT year, s.nation, category, sum(revenue - cost) FROM days d, customers c, suppliers s, parts p, sales f
WHERE f.customer_key = c.customer_key AND f.supplier_key = s.supplier_key AND f.part_key = p.part_key
  AND f.day_key = d.day_key AND c.region = '${AMERICA|AFRICA|ASIA}' AND s.region = '${AMERICA|AFRICA|ASIA}'
  AND year IN (${1993..1996}, ${1994..1997}) AND maker IN ('M${1..2}', 'M${3..5}')
GROUP BY 1, 2, 3 ORDER BY 1, 2, 3

-- profit by brand
SELECT year, s.city, brand, sum(revenue - cost) FROM days d, customers c, suppliers s, parts p, sales f
WHERE f.customer_key = c.customer_key AND f.supplier_key = s.supplier_key AND f.part_key = p.part_key
  AND f.day_key = d.day_key AND c.region = 'AMERICA' AND s.nation = '${CANADA|BRAZIL|PERU}'
  AND year IN (${1993..1996}, ${1994..1997}) AND category = 'M${1..5}4'
GROUP BY 1, 2, 3 ORDER BY 1, 2, 3
