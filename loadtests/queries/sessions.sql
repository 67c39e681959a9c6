-- lengths
SELECT count(*), avg(clicks), max(clicks), avg(seconds) FROM (
  SELECT count(*) AS clicks, date_diff('second', min(clicked), max(clicked)) AS seconds
  FROM sessions GROUP BY user_id, session)

-- abandoned carts
SELECT count(*), avg(clicks) FROM (
  SELECT count(*) AS clicks FROM sessions GROUP BY user_id, session
  HAVING max(IF(page = 'cart', clicked)) > coalesce(max(IF(page = 'order', clicked)), TIMESTAMP '1970-01-01'))

-- viewed together
SELECT item_id, count(*) FROM sessions JOIN (
  SELECT DISTINCT user_id, session FROM sessions WHERE item_id = ${part}) USING (user_id, session)
WHERE item_id <> ${part} GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 30

-- pairs of categories
SELECT a, b, count(*) FROM (
  SELECT array_agg(DISTINCT category) AS categories FROM sessions JOIN items USING (item_id) GROUP BY user_id, session),
  UNNEST(categories) AS firsts (a), UNNEST(categories) AS seconds (b)
WHERE a < b GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2

-- reviews before orders
SELECT has_read, count(*), sum(price) FROM (
  SELECT page, item_id, count_if(page = 'review') OVER (
    PARTITION BY user_id, session ORDER BY clicked, click_id ROWS BETWEEN 5 PRECEDING AND 1 PRECEDING) > 0 AS has_read
  FROM sessions) JOIN items USING (item_id)
WHERE page = 'order' GROUP BY 1

-- next pages
SELECT page, next_page, count(*) FROM (
  SELECT page, lead(page) OVER (PARTITION BY user_id, session ORDER BY clicked, click_id) AS next_page FROM sessions)
GROUP BY 1, 2
