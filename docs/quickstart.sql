-- Shows a row changing bucket. Run it with: bin/bucketwise -f docs/quickstart.sql
CREATE DATABASE IF NOT EXISTS quickstart;
USE quickstart;
DROP TABLE IF EXISTS orders;

CREATE TABLE orders (id INT, customer STRING, amount INT)
TBLPROPERTIES ('bucket' = '4', 'bucket-key' = 'customer');

INSERT INTO orders VALUES (1, 'alice', 10), (2, 'bob', 20), (3, 'carol', 30);

-- Alice's order lies in bucket 2.
SELECT *, __paimon_bucket AS bucket FROM orders ORDER BY id;

UPDATE orders SET customer = 'erin' WHERE customer = 'alice';

-- It has moved to bucket 1, the only one that this query reads.
SELECT *, __paimon_bucket AS bucket FROM orders WHERE customer = 'erin';
