# yaml-language-server: $schema=policy.schema.json
# Sayso's policy. Edits apply at once; check them with `sayso policy validate`.
version: 1
extends: recommended  # or strict; a list may add gdpr, ccpa, hipaa
hide: everything  # or details, which lets the model read names; or secrets, which lets it read addresses too

# The MCP servers behind Sayso. Well-known ones are recognised from their command. Any other is a
# partner, unless `tier: self` says that it keeps your data on your own machines.
upstreams:
  # - {id: files, command: npx, args: [-y, "@modelcontextprotocol/server-filesystem", ~/notes]}
  # - {id: mailer, url: "https://mail.example/mcp", purpose: fulfillment, retention: 24 months}

# Tools to block or to be asked about, and what a tool does where its name misleads.
tools:
  # - {match: "files.move_*", require_approval: true}
  # - {match: mailer.purge, allow: false}
  # - {match: mailer.contacts, capabilities: [read], vouches: true}

# Addressees that need no question.
vouched:
  # - "*@your-company.example"

# What may go where. Yours come before the bundled rules. `sayso policy add` writes one from a sentence.
rules:
  # - {data: contact.phone, to: mailer, effect: allow}
