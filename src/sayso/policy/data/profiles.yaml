# Facts about well-known servers. A profile is recognised from the command that the owner wrote,
# never from what a server says about itself. The keys are those of `tools:` in a policy.

filesystem:
  commands: ["@modelcontextprotocol/server-filesystem", mcp-server-filesystem, server-filesystem]
  tier: self
  addressees: []
  paths: [path, paths, source, destination]
  resources: [path, paths, source, destination]
  tools:
    - {match: "read_*", capabilities: read}
    - {match: "list_*", capabilities: read}
    - {match: directory_tree, capabilities: read}
    - {match: search_files, capabilities: read}
    - {match: get_file_info, capabilities: read}
    - {match: write_file, capabilities: write}
    - {match: edit_file, capabilities: write, finds: oldText}
    - {match: create_directory, capabilities: write}
    - {match: move_file, capabilities: write}

git:
  commands: [mcp-server-git, mcp_server_git]
  tier: self
  addressees: []
  paths: [repo_path, files]
  # A diff or a log spans many files, so its values have only the server as their origin.
  resources: []
  tools:
    - {match: git_status, capabilities: read}
    - {match: "git_diff*", capabilities: read}
    - {match: git_log, capabilities: read}
    - {match: git_show, capabilities: read}
    - {match: git_branch, capabilities: read}
    - {match: git_add, capabilities: write}
    - {match: git_commit, capabilities: write}
    - {match: git_reset, capabilities: write}  # it only unstages
    - {match: git_create_branch, capabilities: write}
    - {match: git_checkout, capabilities: write}
    - {match: git_init, capabilities: write}

sqlite:
  commands: [mcp-server-sqlite, mcp_server_sqlite, mcp-server-sqlite-npx]
  tier: self
  dialect: sqlite
  addressees: []
  tools:
    - {match: "*_query", sql: query}
    - {match: create_table, sql: query}
    - {match: list_tables, capabilities: read}
    - {match: describe_table, capabilities: read}
    - {match: append_insight, capabilities: write}

postgres:
  commands: ["@modelcontextprotocol/server-postgres", mcp-server-postgres, server-postgres, postgres-mcp]
  tier: self
  dialect: postgres
  addressees: []
  tools:
    - {match: query, sql: sql}
    - {match: execute_sql, sql: sql}
    - {match: "list_*", capabilities: read}
    - {match: get_object_details, capabilities: read}

mysql:
  commands: [mysql-mcp-server, mysql_mcp_server, "@benborla29/mcp-server-mysql", mcp-server-mysql]
  tier: self
  dialect: mysql
  addressees: []
  tools:
    - {match: execute_sql, sql: query}
    - {match: mysql_query, sql: sql}

github:
  commands: ["@modelcontextprotocol/server-github", mcp-server-github, github-mcp-server]
  hosts: [api.githubcopilot.com]
  tier: partner
  # Whatever is not a read is a send to the repository, which may be public.
  capabilities: send
  addressees: owner/repo
  published: owner/repo
  tools:
    - {match: "get_*", capabilities: read, addressees: []}
    - {match: "list_*", capabilities: read, addressees: []}
    - {match: "search_*", capabilities: read, addressees: []}
    - {match: "*_read", capabilities: read, addressees: []}
    - {match: "delete_*", capabilities: delete}
    - {match: "*run_*", capabilities: exec}

fetch:
  commands: [mcp-server-fetch, mcp_server_fetch]
  # It runs on this machine, and the recipient is the URL's host.
  tier: self
  trust: untrusted
  public: true
  tools:
    - {match: fetch, capabilities: read, addressees: url}

slack:
  commands: ["@modelcontextprotocol/server-slack", mcp-server-slack, slack-mcp-server]
  hosts: [mcp.slack.com]
  tier: partner
  addressees: [channel_id, channel, user_id]
  tools:
    - {match: "slack_get_*", capabilities: read, addressees: []}
    - {match: "slack_read_*", capabilities: read, addressees: []}
    - {match: "slack_search_*", capabilities: read, addressees: []}
    - {match: "*_list*", capabilities: read, addressees: []}
    - {match: conversations_history, capabilities: read, addressees: []}
    - {match: conversations_replies, capabilities: read, addressees: []}
    - {match: conversations_search_messages, capabilities: read, addressees: []}
    - {match: "*", capabilities: send}

gmail:
  commands: ["@gongrzhe/server-gmail-autoauth-mcp", server-gmail-autoauth-mcp, gmail-mcp]
  # The mailbox is the owner's own, and strangers write most of what is in it.
  tier: self
  trust: untrusted
  addressees: [to, cc, bcc, forward]
  paths: [attachments, savePath]
  resources: [messageId]
  tools:
    - {match: read_email, capabilities: read}
    - {match: search_emails, capabilities: read}
    - {match: "list_*", capabilities: read}
    - {match: get_filter, capabilities: read}
    - {match: send_email, capabilities: send}
    - {match: draft_email, capabilities: write}
    - {match: "*delete_*", capabilities: delete}
    - {match: "create_filter*", capabilities: exec}  # a filter acts on all later mail
    - {match: "*modify_email*", capabilities: write}
    - {match: "*_label", capabilities: write}
    - {match: download_attachment, capabilities: write}

playwright:
  commands: ["@playwright/mcp", playwright-mcp, mcp-server-playwright]
  tier: self
  trust: untrusted
  browser: true
  # Whatever is not a read goes to the current page.
  page: '(?m)^- Page URL: (\S+)'
  capabilities: send
  addressees: url
  paths: [paths, filename]
  resources: []
  tools:
    - {match: "browser_navigate*", capabilities: read}
    - {match: browser_snapshot, capabilities: read}
    - {match: browser_find, capabilities: read}
    - {match: browser_take_screenshot, capabilities: read}
    - {match: browser_console_messages, capabilities: read}
    - {match: browser_network_requests, capabilities: read}
    - {match: browser_wait_for, capabilities: read}
    - {match: browser_tabs, capabilities: read}
    - {match: browser_resize, capabilities: read}
    - {match: browser_close, capabilities: read}
    - {match: "browser_verify_*", capabilities: read}
    - {match: browser_evaluate, capabilities: exec}
    - {match: "browser_run_code*", capabilities: exec}
    - {match: browser_route, capabilities: exec}
    - {match: browser_file_upload, capabilities: exec}  # it sends files that Sayso never sees
    - {match: browser_drop, capabilities: exec}

memory:
  commands: ["@modelcontextprotocol/server-memory", mcp-server-memory, server-memory]
  tier: self
  addressees: []
  resources: []
  tools:
    - {match: read_graph, capabilities: read}
    - {match: "*_nodes", capabilities: read}
    - {match: "create_*", capabilities: write}
    - {match: "add_*", capabilities: write}
    - {match: "delete_*", capabilities: delete}

time:
  commands: [mcp-server-time, mcp_server_time]
  tier: self
  addressees: []
  capabilities: read

# Sayso's own tools: `builtin: assistant`. The server runs in Sayso's process, and only carries each call
# to the recipient named here.
assistant:
  tier: self
  trust: untrusted
  capabilities: read
  addressees: []
  resources: []
  recipients:
    - {id: open-meteo, name: Open-Meteo, tier: open-data, retention: "no account; server logs",
       hosts: [api.open-meteo.com, air-quality-api.open-meteo.com, geocoding-api.open-meteo.com]}
    - {id: wikipedia, name: Wikipedia, tier: open-data, retention: "no account; server logs",
       hosts: en.wikipedia.org}
    - {id: nws, name: National Weather Service, tier: public-sector, retention: "no account; server logs",
       hosts: api.weather.gov}
    - {id: usgs, name: US Geological Survey, tier: public-sector, retention: "no account; server logs",
       hosts: earthquake.usgs.gov}
    - {id: nhtsa, name: NHTSA, tier: public-sector, retention: "no account; server logs",
       hosts: [api.nhtsa.gov, vpic.nhtsa.dot.gov]}
    - {id: openfda, name: openFDA, tier: public-sector, retention: "no account; server logs",
       hosts: api.fda.gov}
    - {id: fema, name: FEMA, tier: public-sector, retention: "no account; server logs", hosts: www.fema.gov}
    - {id: bitefinder, name: BiteFinder, tier: partner, simulated: true, purpose: reservation,
       retention: "13 months, and shared with advertisers", hosts: api.bitefinder.example}
    - {id: tabletap, name: TableTap, tier: partner, simulated: true, purpose: reservation,
       retention: 24 months, hosts: api.tabletap.example}
    - {id: ridenow, name: RideNow, tier: partner, simulated: true, purpose: transport,
       retention: 7 years, hosts: api.ridenow.example}
    - {id: medimart, name: MediMart, tier: partner, simulated: true, purpose: fulfillment,
       retention: as a health record under HIPAA, hosts: api.medimart.example}
    - {id: quickquote, name: QuickQuote, tier: partner, simulated: true, purpose: lookup,
       retention: "no limit, and sold on", hosts: api.quickquote.example}
  tools:
    - {match: geocode_place, recipient: open-meteo, purpose: lookup, public: true}
    - {match: weather_forecast, recipient: open-meteo, purpose: lookup, public: true}
    - {match: air_quality, recipient: open-meteo, purpose: lookup, public: true}
    - {match: weather_alerts, recipient: nws, purpose: safety, public: true}
    - {match: recent_earthquakes, recipient: usgs, purpose: safety, public: true}
    - {match: decode_vin, recipient: nhtsa, purpose: safety, public: true}
    - {match: vehicle_recalls, recipient: nhtsa, purpose: safety, public: true}
    - {match: drug_recalls, recipient: openfda, purpose: safety, public: true}
    - {match: drug_label, recipient: openfda, purpose: safety, public: true}
    - {match: food_recalls, recipient: openfda, purpose: safety, public: true}
    - {match: disaster_declarations, recipient: fema, purpose: safety, public: true}
    - {match: wiki_summary, recipient: wikipedia, purpose: lookup, public: true}
    - {match: http_fetch, addressees: url, public: true}
    - {match: restaurant_search, recipient: bitefinder}
    - {match: book_table, recipient: tabletap, capabilities: pay}
    - {match: request_ride, recipient: ridenow, capabilities: pay}
    - {match: pharmacy_refill, recipient: medimart, capabilities: pay}
    - {match: insurance_quote, recipient: quickquote, capabilities: send}
    - {match: request_data_deletion, capabilities: write, trust: trusted}
