# The demo's policy. Its vault holds a fictional person.
version: 1
upstreams:
  - {id: assistant, builtin: assistant}
