# What the words of a tool's name say that it does, for tools that no policy or profile describes.
verbs:
  read: >-
    browse calculate check compare convert count describe diff download echo explain fetch find get grep
    health help info inspect list load log look lookup ls ping preview query read resolve retrieve scan
    search select show stat status summarize summary tree validate view whoami
  write: >-
    add append archive assign commit copy create edit insert label make mark mkdir modify move patch put
    record remember rename replace reschedule restore save set store tag update upsert write
  delete: cancel clear delete destroy drop erase forget prune purge remove reset revoke rm trash truncate wipe
  send: >-
    book broadcast call comment deploy email export forward invite mail merge message notify post publish
    push reply reserve send share sms submit sync tweet upload
  pay: buy charge checkout donate order pay purchase refund transfer withdraw
  exec: bash eval evaluate exec execute install invoke kill launch run script shell spawn start terminal

# Writing one of these puts it where outsiders read it, which makes the write a send.
public_things: >-
  comment comments discussion email gist invitation invite issue mail message messages post pr pull
  release reply review sms tweet webhook
# Only a request to a service is minimized by a recommended rule. These words show one, or show that it is none.
lookup_words: >-
  browse calculate check compare count describe fetch find get list look lookup query resolve retrieve search
  show validate
booking_verbs: book quote reserve
booking_things: booking quote reservation ride
message_words: >-
  broadcast chat fill form forward note notify publish send share submit sync text type upload
paid_things: charge order payment payout refund transaction transfer

# SQL functions that the parser does not know and that have no side effect.
pure_sql_functions: >-
  age array_length btrim cardinality char char_length date datetime format glob hex ifnull iif instr
  json json_array json_array_length json_each json_group_array json_group_object json_object json_type
  json_valid json_build_object jsonb_agg jsonb_array_elements jsonb_array_length jsonb_build_object
  jsonb_each jsonb_object_keys jsonb_typeof julianday likely make_date now octet_length pg_size_pretty
  pg_relation_size pg_total_relation_size pg_typeof pragma_foreign_key_list pragma_index_list
  pragma_table_info printf quote regexp_matches row_to_json sqlite_version strftime time timediff
  to_json to_jsonb total typeof unicode unixepoch version
