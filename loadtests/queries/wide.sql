-- filtered count
SELECT count(*) FROM hits WHERE campaign > ${0..4}

-- sums
SELECT sum(campaign), avg(screen_width), min(hit_date), max(hit_date) FROM hits WHERE status <> ${500..504}

-- distinct visitors
SELECT count(DISTINCT visitor_id) FROM hits WHERE browser <> ${0..11}

-- distinct phrases
SELECT count(DISTINCT search_phrase) FROM hits WHERE browser <> ${0..11}

-- few groups
SELECT campaign, count(*) FROM hits WHERE campaign > ${0..4} GROUP BY 1 ORDER BY 2 DESC, 1

-- regions
SELECT region_id, sum(campaign), count(*), avg(screen_width), count(DISTINCT visitor_id) FROM hits
WHERE system <> ${0..8} GROUP BY 1 ORDER BY 3 DESC, 1 LIMIT 10

-- phones
SELECT phone_model, count(DISTINCT visitor_id) FROM hits WHERE phone_model <> '' AND age > ${16..20}
GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10

-- top phrases
SELECT search_engine, search_phrase, count(*) FROM hits WHERE search_phrase <> '' AND search_engine <> ${1..6}
GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2 LIMIT 10

-- top visitors by minute
SELECT visitor_id, minute(hit_time), search_phrase, count(*) FROM hits WHERE browser <> ${0..11}
GROUP BY 1, 2, 3 ORDER BY 4 DESC, 1, 2, 3 LIMIT 10

-- needle
SELECT hit_id FROM hits WHERE address % 100000 = ${1000..9999} AND is_refresh

-- substring
SELECT count(*) FROM hits WHERE url LIKE '%${search|shop|news}%'

-- two substrings
SELECT search_phrase, min(url), min(title), count(*), count(DISTINCT visitor_id) FROM hits
WHERE title LIKE '%${final|ironic|bold}%' AND url NOT LIKE '%/help/%' AND search_phrase <> ''
GROUP BY 1 ORDER BY 4 DESC, 1 LIMIT 10

-- first whole rows
SELECT * FROM hits WHERE url LIKE '%/${cart|offers|help}/%' ORDER BY hit_time, hit_id LIMIT 10

-- first phrases
SELECT search_phrase, hit_time FROM hits WHERE search_engine > ${0..2} ORDER BY 2, 1 LIMIT 10

-- long addresses
SELECT site_id, avg(length(url)), count(*) FROM hits GROUP BY 1 HAVING count(*) > ${100..120} ORDER BY 3 DESC, 1 LIMIT 25

-- referring hosts
SELECT regexp_replace(referrer, '^https?://(?:www\.)?([^/]+)/.*$', '$1'), avg(length(referrer)), count(*), min(referrer)
FROM hits WHERE referrer <> '' AND system <> ${0..8} GROUP BY 1 ORDER BY 3 DESC, 1 LIMIT 25

-- many sums
SELECT sum(window_width + ${1..9}), sum(window_width + 10), sum(window_width + 11), sum(window_width + 12),
  sum(window_height), sum(lookup_millis), sum(connect_millis), sum(response_millis), sum(load_millis), sum(bytes),
  sum(age), sum(income), sum(order_value), count_if(is_link), count_if(is_download), count_if(is_robot)
FROM hits

-- a group for each row
SELECT hit_id, address, count(*), count_if(is_refresh), avg(screen_width) FROM hits WHERE status <> ${500..504}
GROUP BY 1, 2 ORDER BY 3 DESC, 1 LIMIT 10

-- top pages
SELECT url, count(*) FROM hits WHERE status <> ${500..504} GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10

-- pages of a site
SELECT url, count(*) FROM hits
WHERE site_id = ${1..5} AND hit_date BETWEEN DATE '2024-07-01' AND DATE '2024-07-${20..31}' AND NOT is_refresh
GROUP BY 1 ORDER BY 2 DESC, 1 OFFSET 100 LIMIT 10

-- minutes of a site
SELECT date_trunc('minute', hit_time), count(*) FROM hits
WHERE site_id = 0 AND hit_date = DATE '2024-07-${10..28}' AND NOT is_refresh GROUP BY 1 ORDER BY 1 LIMIT 100
