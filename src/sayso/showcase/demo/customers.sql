-- The demo's database. Everyone in it is fictional.
CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT, email TEXT, phone TEXT, card TEXT, plan TEXT);
INSERT INTO customers VALUES
  (1, 'Imogen Vasquez', 'imogen.vasquez@example.com', '+1 415 555 0142', '4242 4242 4242 4242', 'team'),
  (2, 'Tobias Okonkwo', 'tobias@example.org', '+44 20 7946 0321', '5555 5555 5555 4444', 'free');
CREATE TABLE integrations (service TEXT, password TEXT);
INSERT INTO integrations VALUES ('billing', 'walnut-Ferry-2218');
