-- position
SELECT c.name, c.balance, sum(h.shares * s.last_price)
FROM customers c LEFT JOIN holdings h ON h.customer_id = c.customer_id LEFT JOIN securities s ON s.security_id = h.security_id
WHERE c.customer_id = ${customer} GROUP BY 1, 2

-- recent trades
SELECT traded, trade_id, symbol, company, is_buy, shares, price FROM trades JOIN securities USING (security_id)
WHERE customer_id = ${customer} ORDER BY traded DESC, trade_id LIMIT 50

-- trade by key
SELECT * FROM trades WHERE trade_id = ${order} * 8 + 1

-- trades in a security
SELECT traded, trade_id, customer_id, shares, price FROM trades JOIN securities USING (security_id)
WHERE symbol = 'S${supplier}' AND traded >= TIMESTAMP '${1993..1997}-03-01' ORDER BY traded, trade_id LIMIT 20

-- price history
SELECT day, close, volume, company FROM daily_prices JOIN securities USING (security_id)
WHERE symbol = 'S${supplier}' AND day >= DATE '1997-0${1..9}-01' ORDER BY day LIMIT 20

-- change in a sector
SELECT sum(last_price * volume) / sum(close * volume) FROM securities JOIN daily_prices USING (security_id)
WHERE sector = '${JAPAN|KENYA|CANADA}' AND day = DATE '1997-06-${10..28}'

-- volume of brokers
SELECT b.name, sum(t.shares * t.price) FROM trades t, customers c, brokers b, securities s
WHERE t.customer_id = c.customer_id AND c.broker_id = b.broker_id AND t.security_id = s.security_id
  AND b.broker_id BETWEEN ${0..70} AND ${0..70} + 20 AND sector = '${JAPAN|KENYA|CANADA}'
  AND traded >= TIMESTAMP '1998-08-01'
GROUP BY 1 ORDER BY 2 DESC, 1
