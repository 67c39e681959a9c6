-- customer by key
SELECT name, address, balance FROM customers WHERE customer_id = ${customer}

-- customers by name
SELECT customer_id, name, balance FROM customers WHERE district = ${0..9} AND last_name = 'NAME${1..149}' ORDER BY name

-- prices of a basket
SELECT i.item_id, name, price, warehouse_id, quantity FROM items i JOIN stock s ON i.item_id = s.item_id
WHERE i.item_id IN (${part}, ${1..1999}, ${3..1500}, ${7..1000}, ${11..500})

-- last order
SELECT order_id, entered, total FROM orders WHERE customer_id = ${customer} ORDER BY order_id DESC LIMIT 1

-- lines of an order
SELECT line, name, quantity, amount, delivered FROM order_lines JOIN items USING (item_id)
WHERE order_id = ${order} ORDER BY line

-- next delivery
SELECT min(order_id) FROM orders WHERE district = ${0..9} AND is_new

-- low stock
SELECT count(DISTINCT l.item_id) FROM order_lines l JOIN stock s ON l.item_id = s.item_id AND l.warehouse_id = s.warehouse_id
WHERE order_id BETWEEN ${order} AND ${order} + 80 AND s.quantity < ${10..20}
