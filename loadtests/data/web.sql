-- hits
WITH numbered AS (SELECT l_orderkey * 8 + l_linenumber AS id, l_orderkey, l_partkey, l_comment FROM lineitem),
drawn AS (
  SELECT *, bitwise_right_shift(from_big_endian_64(xxhash64(to_big_endian_64(id))), 1) AS a,
    bitwise_right_shift(from_big_endian_64(xxhash64(to_big_endian_64(-id))), 1) AS b,
    bitwise_right_shift(from_big_endian_64(xxhash64(to_big_endian_64(l_orderkey / 16))), 1) AS visitor
  FROM numbered),
skewed AS (
  SELECT *, CAST(power(a % 1000 / 1e3, 4) * 2000 AS integer) AS site,
    CAST(power(b % 100000 / 1e5, 3) * 100000 AS integer) AS page,
    TIMESTAMP '2024-07-01 00:00:00.000000' + (l_orderkey * 7919 % 2678400 + a % 600) * INTERVAL '1' SECOND AS at
  FROM drawn)
SELECT a AS hit_id, visitor AS visitor_id, site AS site_id, at AS hit_time, CAST(at AS date) AS hit_date,
  format('https://%s%s.example/%s/%s?item=%s', element_at(ARRAY['shop', 'news', 'search', 'mail'], 1 + site % 4), site,
    element_at(ARRAY['list', 'view', 'cart', 'help', 'offers'], 1 + page % 5), page, l_partkey % 50) AS url,
  IF(b % 3 = 0, '', format('https://www.from%s.example/page/%s', page % 700, b % 5000)) AS referrer,
  l_comment AS title, IF(a % 8 = 0, substr(l_comment, 1, 14), '') AS search_phrase,
  CAST(IF(a % 8 = 0, 1 + b % 6, 0) AS integer) AS search_engine, CAST(IF(a % 97 = 0, 1 + b % 20, 0) AS integer) AS campaign,
  CAST(visitor % 4294967296 / 2 AS integer) AS address, CAST(power(visitor % 1000 / 1e3, 3) * 500 AS integer) AS region_id,
  element_at(ARRAY['de', 'en', 'en', 'es', 'fr', 'ja', 'pt'], 1 + visitor % 7) AS language,
  IF(visitor % 11 = 0, 'phone ' || CAST(visitor % 90 AS varchar), '') AS phone_model,
  element_at(ARRAY[360, 1280, 1366, 1440, 1920, 2560], 1 + visitor % 6) AS screen_width,
  element_at(ARRAY[640, 720, 768, 900, 1080, 1440], 1 + visitor % 6) AS screen_height,
  CAST(300 + b % 1500 AS integer) AS window_width, CAST(200 + a % 900 AS integer) AS window_height,
  CAST(visitor % 12 AS integer) AS browser, CAST(visitor % 131 AS integer) AS browser_version,
  CAST(visitor % 9 AS integer) AS system, CAST(visitor % 27 - 12 AS integer) AS time_zone,
  CAST(visitor % 60 + 16 AS integer) AS age, CAST(visitor % 5 AS integer) AS income, visitor % 65536 AS interests,
  a % 13 = 0 AS is_refresh, b % 17 = 0 AS is_link, b % 251 = 0 AS is_download, visitor % 101 = 0 AS is_robot,
  visitor % 23 > 0 AS has_cookies, CAST(a % 10 AS integer) AS traffic_source,
  CAST(IF(b % 200 = 0, 404, 200) AS integer) AS status, CAST(a % 50 AS integer) AS lookup_millis,
  CAST(b % 120 AS integer) AS connect_millis, CAST(a % 1700 AS integer) AS response_millis,
  CAST(b % 4100 AS integer) AS load_millis, b % 900000 AS bytes, IF(a % 61 = 0, b % 50000 / 1e2) AS order_value,
  IF(a % 97 = 0, 'source ' || CAST(b % 12 AS varchar), '') AS campaign_source,
  from_big_endian_64(xxhash64(to_big_endian_64(page))) AS page_hash,
  from_big_endian_64(xxhash64(to_big_endian_64(b % 5000))) AS referrer_hash
FROM skewed

-- clicks
SELECT l_orderkey * 8 + l_linenumber AS click_id, IF(l_orderkey % 13 > 0, o_custkey) AS user_id,
  CAST(o_orderdate AS timestamp(6)) + (l_orderkey % 70000 + l_linenumber * 200 + l_partkey % 190
    + IF(l_linenumber > 4, l_orderkey % 3 * 3000, 0)) * INTERVAL '1' SECOND AS clicked,
  l_partkey AS item_id,
  element_at(ARRAY['item', 'item', 'item', 'search', 'search', 'review', 'cart', 'order'], 1 + l_suppkey % 8) AS page
FROM lineitem JOIN orders ON l_orderkey = o_orderkey

-- items
SELECT p_partkey AS item_id, split_part(p_type, ' ', 3) AS category, p_retailprice AS price FROM part
