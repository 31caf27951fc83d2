# Its own rules decide each pinned call, so that the bundled rules stay free to change.
version: 1
upstreams:
  - {id: crm, tier: self, trust: trusted, command: "${PIN_PYTHON}", args: ["-I", "${PIN_UPSTREAM}", "${PIN_JOURNAL}"]}
  - {id: shop, tier: partner, purpose: reservation, retention: 24 months, command: "${PIN_PYTHON}",
     args: ["-I", "${PIN_UPSTREAM}", "${PIN_JOURNAL}"]}
tools:
  - {match: "*.get_terms", capabilities: [read], max_string_chars: 400}
  - {match: "*.get_file", paths: [path]}
  - {match: "*.get_*", capabilities: [read]}
  - {match: "*.send_email", capabilities: [send], addressees: [to]}
  - {match: "*.delete_all", allow: false}
rules:
  - {id: alias, data: contact.email, saved: true, to: shop, effect: minimize, as: alias}
  - {id: ask-name, data: identity.name, to: shop, effect: ask, as: initials}
  - {id: allow-phone, data: contact.phone, to: shop, effect: allow}
  - {id: deny-employer, data: identity.employment, to: shop, effect: deny}
stand_ins:
  email: {domain: quillon-post.net}
agents:
  thrifty: {budgets: [{data: contact, limit: 0, per: day}]}
approvals: {hold_seconds: 0, expire_seconds: 86400, notify: false}
